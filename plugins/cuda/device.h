#pragma once

#include "cuda/api.h"
#include "cuda/compiler.h"
#include "cuda/libraries.h"
#include "foveal/backend.h"

namespace foveal::plugin::cuda {

/// Works in the device's primary context, as other libraries do, so that they can share addresses.
class Device {
 public:
  static size_t count();
  static foveal_device_traits describe(size_t index);

  explicit Device(size_t index);

  CUcontext context() const { return context_; }
  const Compiler& compiler() const { return compiler_; }
  Libraries& libraries() { return libraries_; }

  /// The handle is the address on the device.
  void* allocate(int64_t bytes) { return allocate_on_device(context_, bytes).release(); }
  void release(void* buffer) { Release{context_}(static_cast<DeviceMemory*>(buffer)); }
  bool supports(const foveal_step& operation) { return libraries_.find(operation) != nullptr; }

 private:
  const Compiler& compiler_;
  CUcontext context_;
  Libraries libraries_;
};

}  // namespace foveal::plugin::cuda
