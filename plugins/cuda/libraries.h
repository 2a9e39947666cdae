#pragma once

#include <map>
#include <mutex>

#include "cuda/operation.h"

namespace foveal::plugin::cuda {

/// cuBLASLt and cuDNN on one device. Each is loaded when it is first of use, and may be absent.
class Libraries {
 public:
  Libraries(CUcontext context, const Compiler& compiler);

  /// Null if no library should run the operation, or none can.
  std::shared_ptr<const Operation> find(const foveal_step& operation);

  /// Held to launch operations, and through a whole capture of them, since cuDNN's handle has
  /// streams of its own that join the capture.
  std::unique_lock<std::mutex> lock() { return std::unique_lock(mutex_); }

 private:
  /// What FOVEAL_CUDA_LIBRARIES says.
  enum class Use { never, where_faster, always };

  static Use chosen_use();
  Library* library_for(const Problem& problem);
  std::shared_ptr<const Operation> prepare(const Problem& problem);

  CUcontext context_;
  const Compiler& compiler_;
  Use use_;

  std::mutex mutex_;
  // Empty until it is tried, and then null if it is absent.
  std::optional<std::unique_ptr<Library>> cublas_;
  std::optional<std::unique_ptr<Library>> cudnn_;
  std::optional<EpiloguePass> pass_;
  std::map<Problem, std::shared_ptr<const Operation>> known_;
};

}  // namespace foveal::plugin::cuda
