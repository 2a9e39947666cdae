#include "cuda/program.h"

#include <cmath>

namespace foveal::plugin::cuda {
namespace {

/// `places` are two to four inputs and the output.
Operands operands_of(const Step& step, void* const* buffers, const DeviceMemory* workspace) {
  const auto address = [&](const Place& place) -> CUdeviceptr {
    if (!place.is_given) return 0;
    const CUdeviceptr result = address_of(buffers[place.buffer]) + place.offset;
    // The device's own error for this would end the context, for the whole process.
    if (result % operand_alignment != 0) {
      throw Failure(FOVEAL_INVALID_ARGUMENT, "an array of " + step.name + " is not aligned to " +
                                                 std::to_string(operand_alignment) + " bytes");
    }
    return result;
  };
  const auto input = [&](size_t index) {
    return index + 1 < step.places.size() ? address(step.places[index]) : 0;
  };
  return {
      input(0), input(1), input(2), input(3), address(step.places.back()), address_of(workspace)};
}

}  // namespace

Executable::Executable(Device& device, const foveal_program& program) : device_(device) {
  const InContext in(device.context());
  for (const foveal_step& step : std::span(program.steps, program.step_count)) {
    Launch& launch = launches_.emplace_back(Launch{Step(step)});
    if (step.is_kernel) {
      if (!module_) load(program);
      api().check(api().cuModuleGetFunction.unchecked(&launch.kernel, module_.get(), step.name),
                  "finding " + launch.step.name);
      continue;
    }
    launch.operation = device.libraries().find(step);
    if (!launch.operation) {
      throw Failure(FOVEAL_UNSUPPORTED, "no library runs this " + launch.step.name);
    }
    workspace_bytes_ = std::max(workspace_bytes_, launch.operation->workspace_bytes());
  }
}

void Executable::load(const foveal_program& program) {
  const auto load_image = [&] {
    module_ = create(device_.context(), api().cuModuleLoadData, image_.c_str());
  };
  if (program.saved) {
    image_.assign(static_cast<const char*>(program.saved), program.saved_bytes);
    if (guarded(load_image) == FOVEAL_OK) return;
  }
  image_ = device_.compiler().compile(program.source);
  load_image();
}

Binding::Binding(const Executable& executable, Stream& stream, void* const* buffers)
    : executable_(executable),
      stream_(stream),
      context_(executable.device_.context()),
      workspace_(stream.workspace(executable.workspace_bytes_)),
      arguments_(executable.launches_.size()) {
  for (size_t index = 0; index < arguments_.size(); ++index) {
    const auto& [step, kernel, operation] = executable.launches_[index];
    auto& [values, pointers, operands] = arguments_[index];
    if (operation) {
      operands = operands_of(step, buffers, workspace_.get());
      uses_libraries_ = true;
      continue;
    }
    for (const Place& place : step.places) {
      values.push_back(place.is_given ? address_of(buffers[place.buffer]) : 0);
      values.push_back(place.offset);
    }
    for (uint64_t& value : values) pointers.push_back(&value);
  }
}

std::unique_lock<std::mutex> Binding::lock_libraries() const {
  if (!uses_libraries_) return {};
  return executable_.device_.libraries().lock();
}

void Binding::launch(size_t index, CUstream stream) {
  const auto& [step, kernel, operation] = executable_.launches_[index];
  if (operation) return operation->launch(arguments_[index].operands, stream);
  if (step.is_empty()) return;
  const CUresult status =
      api().cuLaunchKernel.unchecked(kernel, step.groups[0], step.groups[1], step.groups[2],
                                     step.group_size[0], step.group_size[1], step.group_size[2], 0,
                                     stream, arguments_[index].pointers.data(), nullptr);
  if (status != CUDA_SUCCESS) api().check(status, "launching " + step.name);
}

void Binding::launch_all(CUstream stream) {
  for (size_t index = 0; index < arguments_.size(); ++index) launch(index, stream);
}

void Binding::record() {
  // On a stream of its own and in this mode, a capture neither hinders other threads nor, if it
  // fails, spoils queued work.
  const Owned<CUstream> stream = create_stream(context_);
  const auto lock = lock_libraries();
  call(api().cuStreamBeginCapture, stream.get(), CU_STREAM_CAPTURE_MODE_RELAXED);
  const foveal_status launched = guarded([&] { launch_all(stream.get()); });
  CUgraph captured = nullptr;
  call(api().cuStreamEndCapture, stream.get(), &captured);
  const Owned<CUgraph> graph(captured, Release(context_));
  if (launched == FOVEAL_OK)
    graph_ = create(context_, api().cuGraphInstantiateWithFlags, captured, 0);
}

void Binding::run() {
  const InContext in(context_);
  // Without a graph, as when another thread spoils the capture by waiting for the whole device, the
  // same steps are launched one by one.
  if (++runs_ == 2 && arguments_.size() > 1) guarded([&] { record(); });
  if (graph_) return call(api().cuGraphLaunch, graph_.get(), stream_.handle());
  const auto lock = lock_libraries();
  launch_all(stream_.handle());
}

void Binding::time(int64_t* nanoseconds) {
  const InContext in(context_);
  std::vector<Owned<CUevent>> marks(arguments_.size() + 1);
  for (auto& mark : marks) mark = create(context_, api().cuEventCreate, CU_EVENT_DEFAULT);
  {
    const auto lock = lock_libraries();
    call(api().cuEventRecord, marks[0].get(), stream_.handle());
    for (size_t index = 0; index < arguments_.size(); ++index) {
      launch(index, stream_.handle());
      call(api().cuEventRecord, marks[index + 1].get(), stream_.handle());
    }
  }
  stream_.finish();
  for (size_t index = 0; index < arguments_.size(); ++index) {
    float milliseconds = 0;
    call(api().elapsed_time, &milliseconds, marks[index].get(), marks[index + 1].get());
    nanoseconds[index] = std::llround(milliseconds * 1e6);
  }
}

}  // namespace foveal::plugin::cuda
