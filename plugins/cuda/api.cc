#include "cuda/api.h"

#include <algorithm>

namespace foveal::plugin::cuda {
namespace {

// What is used of NVRTC and cuBLASLt is the same in these major versions.
constexpr int oldest_toolkit = 12;
constexpr int newest_toolkit = std::max(13, CUDA_VERSION / 1000);

}  // namespace

Api::Api() {
  check(cuInit.unchecked(0), "starting the NVIDIA driver");
  int version = 0;
  check(cuDriverGetVersion.unchecked(&version), cuDriverGetVersion.name);
  major_version = version / 1000;
  if (major_version < oldest_toolkit) {
    throw Failure(FOVEAL_UNSUPPORTED, "the NVIDIA driver is for CUDA " +
                                          std::to_string(major_version) + ", and " +
                                          std::to_string(oldest_toolkit) + " or later is needed");
  }
}

void Api::check(CUresult status, const std::string& what) const {
  if (status == CUDA_SUCCESS) return;
  const char* name = nullptr;
  cuGetErrorName.unchecked(status, &name);
  throw Failure(status == CUDA_ERROR_OUT_OF_MEMORY ? FOVEAL_OUT_OF_MEMORY : FOVEAL_INTERNAL_ERROR,
                what + " failed: " + (name ? name : "CUDA error " + std::to_string(status)));
}

std::vector<std::string> toolkit_files(const std::string& library) {
  std::vector<std::string> files;
  for (int major = std::min(api().major_version, newest_toolkit); major >= oldest_toolkit;
       --major) {
    files.push_back(library + ".so." + std::to_string(major));
  }
  return files;
}

Owned<DeviceMemory*> allocate_on_device(CUcontext context, size_t bytes) {
  const InContext in(context);
  CUdeviceptr address = 0;
  call(api().cuMemAlloc, &address, bytes);
  return {static_cast<DeviceMemory*>(pointer_to(address)), Release(context)};
}

Owned<PinnedMemory*> allocate_pinned(CUcontext context, size_t bytes) {
  const InContext in(context);
  void* memory = nullptr;
  call(api().cuMemAllocHost, &memory, bytes);
  return {static_cast<PinnedMemory*>(memory), Release(context)};
}

}  // namespace foveal::plugin::cuda
