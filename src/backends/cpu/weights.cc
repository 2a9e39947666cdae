#include "backends/cpu/weights.h"

#include <atomic>
#include <unordered_set>

#include "core/arithmetic.h"
#include "core/float_mode.h"
#include "core/memory.h"

namespace foveal::cpu {

/// Weights that lie side by side in one piece of memory.
struct WeightStore::Block {
  std::vector<const WeightRequest*> requests;
  std::vector<int64_t> offsets;
  int64_t bytes = 0;

  void add(const WeightRequest& request) {
    requests.push_back(&request);
    offsets.push_back(bytes);
    bytes += round_up(request.weight->bytes, cache_line_bytes);
  }

  template <class Action>
  void for_each(int threads, const Action& action) const {
    // From the end, where networks keep their largest weights, so that the threads finish together.
    std::atomic<int64_t> left = std::ssize(requests);
    constexpr int64_t least_bytes_to_share = 256 << 10;
    parallel_for(bytes >= least_bytes_to_share ? threads : 1, [&](Share) {
      const FloatMode mode;
      for (int64_t next = --left; next >= 0; next = --left) action(next);
    });
  }

  void hand_out(const std::shared_ptr<std::byte>& memory) const {
    for (size_t i = 0; i < requests.size(); ++i)
      requests[i]->weight->data = {memory, memory.get() + offsets[i]};
  }
};

WeightStore::WeightStore(Files files, int threads, const std::string& cache_dir)
    : files_(std::move(files)), threads_(threads) {
  if (!cache_dir.empty()) cache_.emplace(cache_dir, threads);
}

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
  Block kept;
  Block passing;
  std::unordered_set<const Weight*> seen;
  for (const WeightRequest& request : requests) {
    if (request.weight->data || !seen.insert(request.weight.get()).second) continue;
    (cache_ && request.hash_sources ? kept : passing).add(request);
  }
  if (kept.bytes > 0) fill_through_cache(kept);
  if (!passing.requests.empty()) passing.hand_out(make(passing));
}

void WeightStore::fill_through_cache(const Block& block) const {
  std::vector<Fingerprint> contents(block.requests.size());
  block.for_each(threads_, [&](int64_t i) {
    const WeightRequest& request = *block.requests[i];
    contents[i] = fingerprint_of(request.weight->key, request.hash_sources());
  });
  const Fingerprint key = fingerprint_of(contents);
  std::shared_ptr<std::byte> memory = cache_->load(key, block.bytes);
  if (!memory) {
    memory = make(block);
    // Otherwise one model's weights could be stored under another's name.
    for (const auto& file : files_) file->check_unchanged();
    cache_->store(key, {memory.get(), static_cast<size_t>(block.bytes)});
  }
  block.hand_out(memory);
}

std::shared_ptr<std::byte> WeightStore::make(const Block& block) const {
  std::shared_ptr<std::byte> memory = allocate_pages(block.bytes);
  block.for_each(threads_, [&](int64_t i) {
    const WeightRequest& request = *block.requests[i];
    std::byte* data = memory.get() + block.offsets[i];
    request.fill(data);
    // The gap up to the next weight may reach the disk.
    std::fill(data + request.weight->bytes,
              data + round_up(request.weight->bytes, cache_line_bytes), std::byte{0});
  });
  return memory;
}

void WeightStore::release(const Tensor& constant) const {
  constexpr int64_t least_bytes = 64 << 10;
  if (constant.bytes() < least_bytes) return;
  for (const auto& file : files_)
    file->release({constant.data(), static_cast<size_t>(constant.bytes())});
}

}  // namespace foveal::cpu
