#include "passes/memory_plan.h"

#include <algorithm>
#include <map>
#include <numeric>
#include <queue>

#include "core/arithmetic.h"

namespace foveal {
namespace {

/// The free gaps below a top that only grows.
class Gaps {
 public:
  /// The lowest gap that fits, since memory that was used lately is likeliest to be in cache.
  int64_t take(int64_t bytes) {
    for (auto gap = gaps_.begin(); gap != gaps_.end(); ++gap) {
      const auto [begin, end] = *gap;
      if (end - begin < bytes && end != top_) continue;
      gaps_.erase(gap);
      if (begin + bytes < end) gaps_[begin + bytes] = end;
      top_ = std::max(top_, begin + bytes);
      return begin;
    }
    top_ = checked_add(top_, bytes);
    return top_ - bytes;
  }

  void give_back(int64_t begin, int64_t end) {
    if (const auto above = gaps_.extract(end)) end = above.mapped();
    const auto next = gaps_.lower_bound(begin);
    if (next != gaps_.begin() && std::prev(next)->second == begin) {
      std::prev(next)->second = end;
    } else {
      gaps_[begin] = end;
    }
  }

  int64_t top() const { return top_; }

 private:
  std::map<int64_t, int64_t> gaps_;  // From begin to end.
  int64_t top_ = 0;
};

}  // namespace

MemoryPlan plan_memory(std::span<const Lifetime> blocks, int64_t alignment) {
  std::vector<size_t> order(blocks.size());
  std::iota(order.begin(), order.end(), size_t{0});
  std::ranges::stable_sort(order, {}, [&](size_t block) { return blocks[block].first; });
  const auto size_of_block = [&](size_t block) { return round_up(blocks[block].bytes, alignment); };
  const auto ends_later = [&](size_t a, size_t b) { return blocks[a].last > blocks[b].last; };
  std::priority_queue<size_t, std::vector<size_t>, decltype(ends_later)> alive(ends_later);

  MemoryPlan plan{std::vector<int64_t>(blocks.size())};
  Gaps gaps;
  for (const size_t block : order) {
    if (blocks[block].bytes == 0) continue;
    for (; !alive.empty() && blocks[alive.top()].last < blocks[block].first; alive.pop()) {
      const int64_t offset = plan.offsets[alive.top()];
      gaps.give_back(offset, offset + size_of_block(alive.top()));
    }
    plan.offsets[block] = gaps.take(size_of_block(block));
    alive.push(block);
  }
  plan.bytes = gaps.top();
  return plan;
}

}  // namespace foveal
