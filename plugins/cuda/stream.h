#pragma once

#include <array>

#include "cuda/device.h"

namespace foveal::plugin::cuda {

class Stream {
 public:
  explicit Stream(const Device& device);
  ~Stream();

  CUstream handle() const { return stream_.get(); }

  /// Pageable memory goes through a ring of pinned blocks: the host fills one while the device
  /// reads those before it, and neither waits for the kernels of other streams.
  void upload(const void* host, void* buffer, int64_t offset, int64_t bytes);
  /// Into pageable memory, it returns only when it is done.
  void download(void* buffer, int64_t offset, void* host, int64_t bytes);
  void copy(void* from, int64_t from_offset, void* to, int64_t to_offset, int64_t bytes);
  /// Null is the legacy default stream.
  void wait_for(const Stream* other);
  void finish();

  /// Scratch memory for the libraries, which bindings share because they run one after another.
  std::shared_ptr<DeviceMemory> workspace(size_t bytes);

 private:
  static constexpr int64_t block_bytes = 1 << 20;

  struct Block {
    Owned<PinnedMemory*> memory;
    Owned<CUevent> read;
  };

  Block& free_block();

  CUcontext context_;
  Owned<CUstream> stream_;
  Owned<CUevent> awaited_;
  std::array<Block, 16> blocks_;
  size_t next_block_ = 0;
  std::weak_ptr<DeviceMemory> workspace_;
  size_t workspace_bytes_ = 0;
};

}  // namespace foveal::plugin::cuda
