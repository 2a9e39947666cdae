#include "opencl/program.h"

namespace foveal::plugin::opencl {
namespace {

cl_int build(cl_program program, cl_device_id device) {
  std::string options = "-cl-std=CL1.2 -w";
  if (query<cl_device_fp_config>(api().clGetDeviceInfo, device, CL_DEVICE_SINGLE_FP_CONFIG) &
      CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT) {
    options += " -cl-fp32-correctly-rounded-divide-sqrt";
  }
  return api().clBuildProgram.unchecked(program, 1, &device, options.c_str(), nullptr, nullptr);
}

/// Null if the driver does not take the binary.
Owned<cl_program> from_binary(const Device& device, const void* saved, size_t bytes) {
  cl_device_id id = device.id();
  const auto* binary = static_cast<const unsigned char*>(saved);
  Owned<cl_program> program(api().clCreateProgramWithBinary.unchecked(
      device.context(), 1, &id, &bytes, &binary, nullptr, nullptr));
  if (program && build(program.get(), id) != CL_SUCCESS) program.reset();
  return program;
}

Owned<cl_program> from_source(const Device& device, const char* source) {
  auto program = create(api().clCreateProgramWithSource, device.context(), 1, &source, nullptr);
  const cl_int status = build(program.get(), device.id());
  if (status == CL_BUILD_PROGRAM_FAILURE) {
    throw Failure(FOVEAL_INTERNAL_ERROR,
                  "the OpenCL compiler refused the kernels:\n" +
                      query<std::string>(api().clGetProgramBuildInfo, program.get(), device.id(),
                                         CL_PROGRAM_BUILD_LOG));
  }
  check(status, "clBuildProgram");
  return program;
}

}  // namespace

Executable::Executable(const Device& device, const foveal_program& program)
    : device_(device), steps_(program.steps, program.steps + program.step_count) {
  if (steps_.empty()) return;
  if (program.saved) program_ = from_binary(device, program.saved, program.saved_bytes);
  if (!program_) program_ = from_source(device, program.source);
}

std::string_view Executable::save() {
  const std::scoped_lock lock(saving_);
  if (program_ && binary_.empty()) {
    std::string binary(
        query<size_t>(api().clGetProgramInfo, program_.get(), CL_PROGRAM_BINARY_SIZES), '\0');
    char* binaries[] = {binary.data()};
    call(api().clGetProgramInfo, program_.get(), CL_PROGRAM_BINARIES, sizeof binaries,
         static_cast<void*>(binaries), nullptr);
    binary_ = std::move(binary);
  }
  return binary_;
}

Binding::Binding(const Executable& executable, Stream& stream, void* const* buffers)
    : executable_(executable), stream_(stream) {
  for (const Step& step : executable.steps_) {
    auto kernel = create(api().clCreateKernel, executable.program_.get(), step.name.c_str());
    cl_uint argument = 0;
    for (const Place& place : step.places) {
      void* const buffer = place.is_given ? buffers[place.buffer] : nullptr;
      call(api().clSetKernelArg, kernel.get(), argument++, sizeof(cl_mem),
           static_cast<const void*>(&buffer));
      call(api().clSetKernelArg, kernel.get(), argument++, sizeof place.offset, &place.offset);
    }
    kernels_.push_back(std::move(kernel));
  }
}

void Binding::launch(size_t index, const Stream& stream, cl_event* event) const {
  const Step& step = executable_.steps_[index];
  if (step.is_empty()) return;
  size_t threads[3];
  size_t group_size[3];
  for (int axis = 0; axis < 3; ++axis) {
    group_size[axis] = step.group_size[axis];
    threads[axis] = group_size[axis] * step.groups[axis];
  }
  const cl_int status = api().clEnqueueNDRangeKernel.unchecked(
      stream.queue(), kernels_[index].get(), 3, nullptr, threads, group_size, 0, nullptr, event);
  if (status != CL_SUCCESS) check(status, "launching " + step.name);
}

void Binding::run() {
  for (size_t index = 0; index < kernels_.size(); ++index) launch(index, stream_, nullptr);
  call(api().clFlush, stream_.queue());
}

void Binding::time(int64_t* nanoseconds) {
  // Profiling slows a queue, so it gets one of its own.
  stream_.finish();
  Stream profiled(executable_.device_, CL_QUEUE_PROFILING_ENABLE);
  std::vector<Owned<cl_event>> events(kernels_.size());
  for (size_t index = 0; index < events.size(); ++index) {
    cl_event event = nullptr;
    launch(index, profiled, &event);
    events[index].reset(event);
  }
  profiled.finish();
  for (size_t index = 0; index < events.size(); ++index) {
    const auto when = [&](cl_profiling_info moment) {
      return query<int64_t>(api().clGetEventProfilingInfo, events[index].get(), moment);
    };
    nanoseconds[index] =
        events[index] ? when(CL_PROFILING_COMMAND_END) - when(CL_PROFILING_COMMAND_START) : 0;
  }
}

}  // namespace foveal::plugin::opencl
