#include "backends/cpu/weights.h"

#include <atomic>
#include <unordered_set>

#include "core/arithmetic.h"
#include "core/float_mode.h"
#include "core/memory.h"

namespace foveal::cpu {

std::shared_ptr<Weight> WeightStore::find_or_add(Fingerprint key, int64_t bytes) {
  const std::lock_guard lock(mutex_);
  if (weights_.size() > size_to_sweep_at_) {
    std::erase_if(weights_, [](const auto& entry) { return entry.second.expired(); });
    size_to_sweep_at_ = 2 * weights_.size() + 256;
  }
  std::weak_ptr<Weight>& entry = weights_[key];
  std::shared_ptr<Weight> weight = entry.lock();
  if (!weight) entry = weight = std::make_shared<Weight>(Weight{key, bytes});
  return weight;
}

void WeightStore::fill(std::span<const WeightRequest> requests) {
  const std::lock_guard lock(mutex_);
  std::vector<std::pair<const WeightRequest*, int64_t>> missing;
  std::unordered_set<const Weight*> seen;
  int64_t bytes = 0;
  for (const WeightRequest& request : requests) {
    if (request.weight->data || !seen.insert(request.weight.get()).second) continue;
    missing.emplace_back(&request, bytes);
    bytes += round_up(request.weight->bytes, cache_line_bytes);
  }
  if (missing.empty()) return;

  const std::shared_ptr<std::byte> block = allocate_pages(bytes);
  // From the end, where networks keep their largest weights, so that the threads finish together.
  std::atomic<int64_t> left = std::ssize(missing);
  constexpr int64_t least_bytes_to_share = 256 << 10;
  parallel_for(bytes >= least_bytes_to_share ? threads_ : 1, [&](Share) {
    const FloatMode mode;
    for (int64_t next = --left; next >= 0; next = --left) {
      missing[next].first->fill(block.get() + missing[next].second);
    }
  });
  for (const auto& [request, offset] : missing)
    request->weight->data = {block, block.get() + offset};
}

void WeightStore::release(const Tensor& constant) const {
  constexpr int64_t least_bytes = 64 << 10;
  if (constant.bytes() < least_bytes) return;
  for (const auto& file : files_)
    file->release({constant.data(), static_cast<size_t>(constant.bytes())});
}

}  // namespace foveal::cpu
