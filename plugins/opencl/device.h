#pragma once

#include <atomic>

#include "foveal/backend.h"
#include "opencl/api.h"

namespace foveal::plugin::opencl {

class Device {
 public:
  /// Of all platforms, GPUs first.
  static size_t count();
  static foveal_device_traits describe(size_t index);

  explicit Device(size_t index);

  cl_device_id id() const { return id_; }
  cl_context context() const { return context_.get(); }

  void* allocate(int64_t bytes);
  void release(void* buffer);
  static bool supports(const foveal_step& /*operation*/) { return false; }

 private:
  cl_device_id id_;
  int64_t memory_bytes_;
  Owned<cl_context> context_;
  std::atomic<int64_t> allocated_bytes_ = 0;
};

class Stream {
 public:
  explicit Stream(const Device& device, cl_command_queue_properties properties = 0);
  ~Stream();

  cl_command_queue queue() const { return queue_.get(); }

  void upload(const void* host, void* buffer, int64_t offset, int64_t bytes);
  void download(void* buffer, int64_t offset, void* host, int64_t bytes);
  void copy(void* from, int64_t from_offset, void* to, int64_t to_offset, int64_t bytes);
  void wait_for(const Stream* other);
  void finish();

 private:
  Owned<cl_command_queue> queue_;
};

}  // namespace foveal::plugin::opencl
