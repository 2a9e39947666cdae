#pragma once

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

#include <memory>
#include <string>
#include <type_traits>

#include "common/vendor_library.h"

namespace foveal::plugin::opencl {

struct Api {
  VendorLibrary library{{"libOpenCL.so.1"}, "the OpenCL loader"};
  FOVEAL_VENDOR_FUNCTION(clBuildProgram);
  FOVEAL_VENDOR_FUNCTION(clCreateBuffer);
  FOVEAL_VENDOR_FUNCTION(clCreateCommandQueue);
  FOVEAL_VENDOR_FUNCTION(clCreateContext);
  FOVEAL_VENDOR_FUNCTION(clCreateKernel);
  FOVEAL_VENDOR_FUNCTION(clCreateProgramWithBinary);
  FOVEAL_VENDOR_FUNCTION(clCreateProgramWithSource);
  FOVEAL_VENDOR_FUNCTION(clEnqueueBarrierWithWaitList);
  FOVEAL_VENDOR_FUNCTION(clEnqueueCopyBuffer);
  FOVEAL_VENDOR_FUNCTION(clEnqueueMarkerWithWaitList);
  FOVEAL_VENDOR_FUNCTION(clEnqueueNDRangeKernel);
  FOVEAL_VENDOR_FUNCTION(clEnqueueReadBuffer);
  FOVEAL_VENDOR_FUNCTION(clEnqueueWriteBuffer);
  FOVEAL_VENDOR_FUNCTION(clFinish);
  FOVEAL_VENDOR_FUNCTION(clFlush);
  FOVEAL_VENDOR_FUNCTION(clGetDeviceIDs);
  FOVEAL_VENDOR_FUNCTION(clGetDeviceInfo);
  FOVEAL_VENDOR_FUNCTION(clGetEventProfilingInfo);
  FOVEAL_VENDOR_FUNCTION(clGetMemObjectInfo);
  FOVEAL_VENDOR_FUNCTION(clGetPlatformIDs);
  FOVEAL_VENDOR_FUNCTION(clGetProgramBuildInfo);
  FOVEAL_VENDOR_FUNCTION(clGetProgramInfo);
  FOVEAL_VENDOR_FUNCTION(clReleaseCommandQueue);
  FOVEAL_VENDOR_FUNCTION(clReleaseContext);
  FOVEAL_VENDOR_FUNCTION(clReleaseEvent);
  FOVEAL_VENDOR_FUNCTION(clReleaseKernel);
  FOVEAL_VENDOR_FUNCTION(clReleaseMemObject);
  FOVEAL_VENDOR_FUNCTION(clReleaseProgram);
  FOVEAL_VENDOR_FUNCTION(clSetKernelArg);
};

inline const Api& api() { return loaded<Api>(); }

/// Throws unless the status is success.
void check(cl_int status, const std::string& what);

template <class... Parameters>
void call(const VendorFunction<cl_int(Parameters...)>& function,
          std::type_identity_t<Parameters>... arguments) {
  const cl_int status = function.unchecked(arguments...);
  if (status != CL_SUCCESS) check(status, function.name);
}

struct Release {
  void operator()(cl_command_queue queue) const { api().clReleaseCommandQueue.unchecked(queue); }
  void operator()(cl_context context) const { api().clReleaseContext.unchecked(context); }
  void operator()(cl_event event) const { api().clReleaseEvent.unchecked(event); }
  void operator()(cl_kernel kernel) const { api().clReleaseKernel.unchecked(kernel); }
  void operator()(cl_mem buffer) const { api().clReleaseMemObject.unchecked(buffer); }
  void operator()(cl_program program) const { api().clReleaseProgram.unchecked(program); }
};

template <class Handle>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, Release>;

/// Calls a function that gives a handle, and its status through the last argument.
template <class Handle, class... Parameters>
Owned<Handle> create(const VendorFunction<Handle(Parameters...)>& function, auto... arguments) {
  cl_int status = CL_SUCCESS;
  Owned<Handle> handle(function.unchecked(arguments..., &status));
  check(status, function.name);
  return handle;
}

/// Calls one of the functions that answer questions, for a value of a fixed size or for text.
template <class T>
T query(const auto& function, auto... question) {
  T answer{};
  if constexpr (std::is_same_v<T, std::string>) {
    size_t bytes = 0;
    call(function, question..., 0, nullptr, &bytes);
    answer.resize(bytes);
    call(function, question..., bytes, answer.data(), nullptr);
    answer.erase(answer.find_last_not_of(std::string("\0\n ", 3)) + 1);
  } else {
    call(function, question..., sizeof answer, &answer, nullptr);
  }
  return answer;
}

}  // namespace foveal::plugin::opencl
