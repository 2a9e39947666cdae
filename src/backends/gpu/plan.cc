#include "backends/gpu/plan.h"

#include <cstring>

#include "backends/gpu/legalize.h"
#include "core/stop_signal.h"

namespace foveal::gpu {
namespace {

/// One of the caller's arrays.
struct Endpoint {
  void* host;
  const Tensor* on_device = nullptr;

  static Endpoint of(const Tensor& tensor) {
    return tensor.device() == nullptr ? Endpoint{tensor.data()} : Endpoint{nullptr, &tensor};
  }
};
using Endpoints = FunctionRef<Endpoint(size_t)>;

}  // namespace

class GpuPlan::Run {
 public:
  Run(const GpuPlan& plan, Endpoints inputs, std::byte* workspace, Profile* profile)
      : plan_(plan),
        schedule_(*plan.schedule_),
        inputs_(inputs),
        workspace_(workspace),
        profile_(profile),
        context_(plan.resources_.contexts.borrow()),
        stream_(context_->stream) {}
  Run(const Run&) = delete;
  Run& operator=(const Run&) = delete;
  ~Run() {
    if (!is_finished_) context_->drain();
    plan_.resources_.contexts.give_back(std::move(context_));
  }

  void to(Endpoints outputs) {
    const Context::Bindings& bindings =
        context_->bindings_of(plan_.compiled_, plan_.schedule_, schedule_.device_bytes);
    const Block& checks = schedule_.list.blocks[StepList::check_block];
    if (checks.bytes > 0) {
      std::memset(workspace_ + schedule_.checks_offset, 0, checks.bytes);
      stream_.upload(workspace_ + schedule_.checks_offset, context_->workspace(), checks.offset,
                     checks.bytes);
    }
    for (size_t i = 0; i < schedule_.legs.size(); ++i) {
      check_stop();
      const Leg& leg = schedule_.legs[i];
      leg.plan ? run_on_cpu(leg) : run_on_device(leg, bindings[i]);
    }
    if (checks.bytes > 0) finish_checked();
    for (size_t i = 0; i < schedule_.outputs.size(); ++i)
      deliver(schedule_.crossings[schedule_.outputs[i]], outputs(i));
    stream_.finish();
    is_finished_ = true;
  }

 private:
  const devices::Buffer& buffer_of(const Crossing& crossing) const {
    const size_t buffer = schedule_.list.blocks[crossing.place->block].buffer;
    return buffer == 0 ? context_->workspace() : *plan_.compiled_->weights[buffer - 1];
  }
  int64_t offset_of(const Crossing& crossing) const {
    return schedule_.list.blocks[crossing.place->block].offset + crossing.place->offset;
  }
  std::byte* slot_of(const Crossing& crossing) const { return workspace_ + crossing.host_offset; }
  /// Of an input, or of what lies in the host's workspace.
  Endpoint source_of(const Crossing& crossing) const {
    return crossing.input >= 0 ? inputs_(crossing.input) : Endpoint{slot_of(crossing)};
  }

  void run_on_device(const Leg& leg, const std::optional<devices::Binding>& binding) {
    const devices::Stream& uploads = leg.overlaps ? context_->second_stream() : stream_;
    for (const int index : leg.arrivals) {
      const Crossing& arrival = schedule_.crossings[index];
      if (const Endpoint source = source_of(arrival); source.on_device != nullptr) {
        uploads.copy(devices::Buffer(*source.on_device), 0, buffer_of(arrival), offset_of(arrival),
                     arrival.bytes);
      } else {
        uploads.upload(source.host, buffer_of(arrival), offset_of(arrival), arrival.bytes);
      }
    }
    if (leg.overlaps) stream_.wait_for(uploads);
    if (!binding) return;
    if (profile_ == nullptr) return binding->run();
    std::vector<int64_t> nanoseconds(leg.end_step - leg.first_step);
    auto start = std::chrono::steady_clock::now();
    binding->run(nanoseconds.data());
    for (size_t i = 0; i < nanoseconds.size(); ++i) {
      const DeviceStep& step = schedule_.list.steps[leg.first_step + i];
      profile_->push_back({step.name(), step.origin != nullptr ? *step.origin : "", step.result,
                           step.multiply_adds(), start, std::chrono::nanoseconds(nanoseconds[i])});
      start += profile_->back().duration;
    }
  }

  void run_on_cpu(const Leg& leg) {
    for (const int index : leg.arrivals) {
      const Crossing& arrival = schedule_.crossings[index];
      if (arrival.input < 0) {
        stream_.download(buffer_of(arrival), offset_of(arrival), slot_of(arrival), arrival.bytes);
      } else if (const Tensor* tensor = inputs_(arrival.input).on_device) {
        stream_.download(devices::Buffer(*tensor), 0, slot_of(arrival), arrival.bytes);
      }
    }
    finish_checked();
    void** const pointers = reinterpret_cast<void**>(workspace_ + schedule_.pointers_offset);
    void** next = pointers;
    for (const int index : leg.inputs) {
      const Crossing& input = schedule_.crossings[index];
      const Endpoint source = source_of(input);
      *next++ = source.on_device != nullptr ? slot_of(input) : source.host;
    }
    for (const int index : leg.outputs) *next++ = slot_of(schedule_.crossings[index]);
    leg.plan->run({pointers, leg.inputs.size()}, {pointers + leg.inputs.size(), next},
                  workspace_ + schedule_.plan_offset, profile_);
  }

  /// Waits for the device, and throws if it met an index that is out of range.
  void finish_checked() {
    const Block& block = schedule_.list.blocks[StepList::check_block];
    auto* index = reinterpret_cast<int64_t*>(workspace_ + schedule_.checks_offset);
    stream_.download(context_->workspace(), block.offset, index, block.bytes);
    stream_.finish();
    for (const auto& [origin, extent] : schedule_.list.checks) {
      try {
        checked_index(*index++, extent);
      } catch (const Error& error) {
        throw origin != nullptr ? error.within(*origin) : error;
      }
    }
  }

  void deliver(const Crossing& output, Endpoint target) {
    if (output.bytes == 0) return;
    if (output.is_from_cpu && target.on_device != nullptr) {
      stream_.upload(slot_of(output), devices::Buffer(*target.on_device), 0, output.bytes);
    } else if (output.is_from_cpu) {
      // It may replace an input whose upload is under way.
      stream_.finish();
      std::memcpy(target.host, slot_of(output), output.bytes);
    } else if (target.on_device != nullptr) {
      stream_.copy(buffer_of(output), offset_of(output), devices::Buffer(*target.on_device), 0,
                   output.bytes);
    } else {
      stream_.download(buffer_of(output), offset_of(output), target.host, output.bytes);
    }
  }

  const GpuPlan& plan_;
  const Schedule& schedule_;
  Endpoints inputs_;
  std::byte* workspace_;
  Profile* profile_;
  std::unique_ptr<Context> context_;
  const devices::Stream& stream_;
  bool is_finished_ = false;
};

GpuPlan::GpuPlan(const Program& program, Resources& resources)
    : resources_(resources),
      schedule_(std::make_shared<Schedule>(legalize(program, resources.device, resources.target),
                                           resources.target, resources.weights, *resources.cpu)) {}

int64_t GpuPlan::weight_bytes() const {
  int64_t bytes = 0;
  for (const Block& block : schedule_->list.blocks) bytes += block.buffer != 0 ? block.bytes : 0;
  for (const Leg& leg : schedule_->legs) bytes += leg.plan ? leg.plan->weight_bytes() : 0;
  return bytes;
}

void GpuPlan::prepare() {
  resources_.weights.fill(schedule_->list.weights);
  for (const Leg& leg : schedule_->legs) {
    if (leg.plan) leg.plan->prepare();
  }
  compiled_ = std::make_shared<Compiled>(
      compile_legs(*schedule_, resources_.device, resources_.target, resources_.cache_dir));
}

void GpuPlan::run(std::span<const void* const> inputs, std::span<void* const> outputs,
                  std::byte* workspace, Profile* profile) const {
  const auto input = [&](size_t i) { return Endpoint{const_cast<void*>(inputs[i])}; };
  Run(*this, input, workspace, profile).to([&](size_t i) { return Endpoint{outputs[i]}; });
}

void GpuPlan::run_tensors(std::span<const Tensor> inputs, std::span<const Tensor> outputs,
                          std::byte* workspace, Profile* profile) const {
  const auto input = [&](size_t i) { return Endpoint::of(inputs[i]); };
  Run(*this, input, workspace, profile).to([&](size_t i) { return Endpoint::of(outputs[i]); });
}

}  // namespace foveal::gpu
