#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <unordered_map>
#include <vector>

#include "backends/cpu/kernel.h"
#include "backends/cpu/weight_cache.h"
#include "core/mapped_file.h"
#include "core/mutex.h"

namespace foveal::cpu {

/// A weight that a plan needs, and how to make it if no other plan has.
struct WeightRequest {
  std::shared_ptr<Weight> weight;
  std::function<void(std::byte* data)> fill;
  /// For a weight that is worth keeping on disk: hashes the constants that it is made from.
  std::function<Fingerprint()> hash_sources;
};

/// The folded and packed constants of one model, shared by its plans. Each lives as long as a plan
/// holds it.
class WeightStore {
 public:
  using Files = std::vector<std::shared_ptr<const MappedFile>>;

  /// With no `cache_dir`, nothing is kept on disk.
  WeightStore(Files files, int threads, const std::string& cache_dir);

  std::shared_ptr<Weight> find_or_add(Fingerprint key, int64_t bytes);
  /// Makes those of the weights that have no data yet, side by side in the order given, so that a
  /// run reads them as one stream.
  void fill(std::span<const WeightRequest> requests);
  /// Says that a constant's own bytes have been packed, and need not stay in memory.
  void release(const Tensor& constant) const;

 private:
  struct Block;
  void fill_through_cache(const Block& block) const;
  std::shared_ptr<std::byte> make(const Block& block) const;

  std::optional<WeightCache> cache_;
  Files files_;
  int threads_;
  Mutex mutex_;
  std::unordered_map<Fingerprint, std::weak_ptr<Weight>> weights_;
  size_t size_to_sweep_at_ = 0;
};

}  // namespace foveal::cpu
