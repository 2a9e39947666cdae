#pragma once

#include <memory>
#include <span>
#include <unordered_map>

#include "backends/cpu/weights.h"
#include "backends/devices/accelerator.h"
#include "ir/program.h"

namespace foveal::gpu {

/// A constant that a plan needs, and its memory, which is empty until some plan has filled it.
struct WeightRequest {
  std::shared_ptr<const Program> program;
  Id id;
  std::shared_ptr<devices::Buffer> buffer;
};

/// The constants of one model on the device, shared by its plans. Each lives as long as a plan
/// holds it.
class WeightStore {
 public:
  WeightStore(const devices::Accelerator& device, cpu::WeightStore::Files files)
      : device_(device), files_(std::move(files), 1, {}) {}

  std::shared_ptr<devices::Buffer> find_or_add(Fingerprint key);
  /// Folds on the CPU and uploads those that are still empty.
  void fill(std::span<const WeightRequest> requests);

 private:
  const devices::Accelerator& device_;
  /// Lets go of the files' pages once they have been read.
  cpu::WeightStore files_;
  Mutex mutex_;
  std::unordered_map<Fingerprint, std::weak_ptr<devices::Buffer>> buffers_;
};

}  // namespace foveal::gpu
