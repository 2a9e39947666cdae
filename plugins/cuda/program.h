#pragma once

#include <string_view>

#include "common/step.h"
#include "cuda/stream.h"

namespace foveal::plugin::cuda {

class Executable {
 public:
  Executable(Device& device, const foveal_program& program);

  std::string_view save() const { return image_; }

 private:
  friend class Binding;

  struct Launch {
    Step step;
    // One of the two.
    CUfunction kernel = nullptr;
    std::shared_ptr<const Operation> operation;
  };

  void load(const foveal_program& program);

  Device& device_;
  std::string image_;
  Owned<CUmodule> module_;
  std::vector<Launch> launches_;
  size_t workspace_bytes_ = 0;
};

/// The first run launches the steps one by one, so a binding that is used once costs little, and
/// the libraries set themselves up outside a capture. The second records them as a graph.
class Binding {
 public:
  Binding(const Executable& executable, Stream& stream, void* const* buffers);

  void run();
  void time(int64_t* nanoseconds);

 private:
  struct Arguments {
    std::vector<uint64_t> values;  ///< Of a kernel: each buffer and offset.
    std::vector<void*> pointers;   ///< To those.
    Operands operands;             ///< Of an operation.
  };

  std::unique_lock<std::mutex> lock_libraries() const;
  void launch(size_t index, CUstream stream);
  void launch_all(CUstream stream);
  void record();

  const Executable& executable_;
  Stream& stream_;
  CUcontext context_;
  std::shared_ptr<DeviceMemory> workspace_;
  std::vector<Arguments> arguments_;
  bool uses_libraries_ = false;
  int64_t runs_ = 0;
  Owned<CUgraphExec> graph_;
};

}  // namespace foveal::plugin::cuda
