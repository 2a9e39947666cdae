#pragma once

#include <cuda.h>

#include <memory>
#include <string>
#include <type_traits>
#include <vector>

#include "common/vendor_library.h"

namespace foveal::plugin::cuda {

struct Api {
  /// Initialises the driver.
  Api();

  VendorLibrary library{{"libcuda.so.1"}, "the NVIDIA driver"};
  FOVEAL_VENDOR_FUNCTION(cuCtxPopCurrent);
  FOVEAL_VENDOR_FUNCTION(cuCtxPushCurrent);
  FOVEAL_VENDOR_FUNCTION(cuDeviceGet);
  FOVEAL_VENDOR_FUNCTION(cuDeviceGetAttribute);
  FOVEAL_VENDOR_FUNCTION(cuDeviceGetCount);
  FOVEAL_VENDOR_FUNCTION(cuDeviceGetName);
  FOVEAL_VENDOR_FUNCTION(cuDevicePrimaryCtxRetain);
  FOVEAL_VENDOR_FUNCTION(cuDeviceTotalMem);
  FOVEAL_VENDOR_FUNCTION(cuDriverGetVersion);
  FOVEAL_VENDOR_FUNCTION(cuEventCreate);
  FOVEAL_VENDOR_FUNCTION(cuEventDestroy);
  FOVEAL_VENDOR_FUNCTION(cuEventRecord);
  FOVEAL_VENDOR_FUNCTION(cuEventSynchronize);
  FOVEAL_VENDOR_FUNCTION(cuGetErrorName);
  FOVEAL_VENDOR_FUNCTION(cuGraphDestroy);
  FOVEAL_VENDOR_FUNCTION(cuGraphExecDestroy);
  FOVEAL_VENDOR_FUNCTION(cuGraphInstantiateWithFlags);
  FOVEAL_VENDOR_FUNCTION(cuGraphLaunch);
  FOVEAL_VENDOR_FUNCTION(cuInit);
  FOVEAL_VENDOR_FUNCTION(cuLaunchKernel);
  FOVEAL_VENDOR_FUNCTION(cuMemAlloc);
  FOVEAL_VENDOR_FUNCTION(cuMemAllocHost);
  FOVEAL_VENDOR_FUNCTION(cuMemFree);
  FOVEAL_VENDOR_FUNCTION(cuMemFreeHost);
  FOVEAL_VENDOR_FUNCTION(cuMemcpyDtoDAsync);
  FOVEAL_VENDOR_FUNCTION(cuMemcpyDtoHAsync);
  FOVEAL_VENDOR_FUNCTION(cuMemcpyHtoDAsync);
  FOVEAL_VENDOR_FUNCTION(cuMemsetD32Async);
  FOVEAL_VENDOR_FUNCTION(cuModuleGetFunction);
  FOVEAL_VENDOR_FUNCTION(cuModuleLoadData);
  FOVEAL_VENDOR_FUNCTION(cuModuleUnload);
  FOVEAL_VENDOR_FUNCTION(cuPointerGetAttributes);
  FOVEAL_VENDOR_FUNCTION(cuStreamBeginCapture);
  FOVEAL_VENDOR_FUNCTION(cuStreamCreate);
  FOVEAL_VENDOR_FUNCTION(cuStreamDestroy);
  FOVEAL_VENDOR_FUNCTION(cuStreamEndCapture);
  FOVEAL_VENDOR_FUNCTION(cuStreamSynchronize);
  FOVEAL_VENDOR_FUNCTION(cuStreamWaitEvent);
  // CUDA 13's header names a later version, of the same type, which drivers before 12.8 lack.
  VendorFunction<decltype(::cuEventElapsedTime)> elapsed_time{library, "cuEventElapsedTime"};

  /// Throws unless the status is success.
  void check(CUresult status, const std::string& what) const;

  int major_version = 0;
};

inline const Api& api() { return loaded<Api>(); }

template <class... Parameters>
void call(const VendorFunction<CUresult(Parameters...)>& function,
          std::type_identity_t<Parameters>... arguments) {
  const CUresult status = function.unchecked(arguments...);
  if (status != CUDA_SUCCESS) api().check(status, function.name);
}

/// The files of a toolkit's library that the driver can run, newest first.
std::vector<std::string> toolkit_files(const std::string& library);

/// Makes a context current on this thread, and afterwards puts the caller's back. It fails only
/// when the driver has shut down, as the calls within it then do.
class InContext {
 public:
  explicit InContext(CUcontext context)
      : is_pushed_(api().cuCtxPushCurrent.unchecked(context) == CUDA_SUCCESS) {}
  InContext(const InContext&) = delete;
  InContext& operator=(const InContext&) = delete;
  // NOLINTNEXTLINE(bugprone-exception-escape): the library is loaded by now.
  ~InContext() {
    CUcontext popped = nullptr;
    if (is_pushed_) api().cuCtxPopCurrent.unchecked(&popped);
  }

 private:
  bool is_pushed_;
};

/// What pointers to the two kinds of memory point to.
struct DeviceMemory;
struct PinnedMemory;

inline CUdeviceptr address_of(const void* buffer) { return reinterpret_cast<CUdeviceptr>(buffer); }
inline void* pointer_to(CUdeviceptr address) {
  return reinterpret_cast<void*>(address);  // NOLINT(performance-no-int-to-ptr)
}

class Release {
 public:
  explicit Release(CUcontext context = nullptr) : context_(context) {}

  void operator()(auto* handle) const {
    const InContext in(context_);
    release(handle);
  }

 private:
  static void release(CUevent event) { api().cuEventDestroy.unchecked(event); }
  static void release(CUgraph graph) { api().cuGraphDestroy.unchecked(graph); }
  static void release(CUgraphExec graph) { api().cuGraphExecDestroy.unchecked(graph); }
  static void release(CUmodule module) { api().cuModuleUnload.unchecked(module); }
  static void release(CUstream stream) { api().cuStreamDestroy.unchecked(stream); }
  static void release(DeviceMemory* memory) { api().cuMemFree.unchecked(address_of(memory)); }
  static void release(PinnedMemory* memory) { api().cuMemFreeHost.unchecked(memory); }

  CUcontext context_;
};

template <class Handle>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, Release>;

/// Calls a function that gives a handle through its first argument.
template <class Handle, class... Parameters>
Owned<Handle> create(CUcontext context,
                     const VendorFunction<CUresult(Handle*, Parameters...)>& function,
                     std::type_identity_t<Parameters>... arguments) {
  const InContext in(context);
  Handle handle = nullptr;
  call(function, &handle, arguments...);
  return Owned<Handle>(handle, Release(context));
}

Owned<DeviceMemory*> allocate_on_device(CUcontext context, size_t bytes);
Owned<PinnedMemory*> allocate_pinned(CUcontext context, size_t bytes);

/// It does not wait for the default stream, which other libraries keep busy.
inline Owned<CUstream> create_stream(CUcontext context) {
  return create(context, api().cuStreamCreate, CU_STREAM_NON_BLOCKING);
}

}  // namespace foveal::plugin::cuda
