#include "opencl/api.h"

namespace foveal::plugin::opencl {
namespace {

/// Names the failures that a driver, rather than a fault here, may cause.
std::string status_name(cl_int status) {
  switch (status) {
    case CL_DEVICE_NOT_AVAILABLE: return "CL_DEVICE_NOT_AVAILABLE";
    case CL_COMPILER_NOT_AVAILABLE: return "CL_COMPILER_NOT_AVAILABLE";
    case CL_MEM_OBJECT_ALLOCATION_FAILURE: return "CL_MEM_OBJECT_ALLOCATION_FAILURE";
    case CL_OUT_OF_RESOURCES: return "CL_OUT_OF_RESOURCES";
    case CL_OUT_OF_HOST_MEMORY: return "CL_OUT_OF_HOST_MEMORY";
    case CL_INVALID_BUFFER_SIZE: return "CL_INVALID_BUFFER_SIZE";
    case CL_INVALID_WORK_GROUP_SIZE: return "CL_INVALID_WORK_GROUP_SIZE";
    default: return "OpenCL error " + std::to_string(status);
  }
}

}  // namespace

void check(cl_int status, const std::string& what) {
  if (status == CL_SUCCESS) return;
  // Drivers allocate a buffer when it is first used, so any call may find the device full.
  const bool is_full = status == CL_MEM_OBJECT_ALLOCATION_FAILURE ||
                       status == CL_OUT_OF_RESOURCES || status == CL_OUT_OF_HOST_MEMORY ||
                       status == CL_INVALID_BUFFER_SIZE;
  throw Failure(is_full ? FOVEAL_OUT_OF_MEMORY : FOVEAL_INTERNAL_ERROR,
                what + " failed: " + status_name(status));
}

}  // namespace foveal::plugin::opencl
