#include "passes/arena_plan.h"

#include <algorithm>
#include <map>
#include <numeric>
#include <random>

#include "core/arithmetic.h"

namespace foveal {
namespace {

/// Each attempt looks at every pair of blocks. Past this many looks, `plan_memory` has to do.
constexpr size_t most_looks = 40'000'000;
constexpr size_t most_attempts = 48;

/// Places blocks one by one, each at the lowest offset that those before it leave.
class FirstFit {
 public:
  FirstFit(std::span<const Lifetime> blocks, std::span<const SharedBlocks> shared,
           int64_t alignment)
      : blocks_(blocks), alignment_(alignment) {
    for (const SharedBlocks& pair : shared) overlaps_[{pair.operand, pair.result}] = pair.overlap;
  }

  MemoryPlan plan(std::span<const size_t> order, bool prefers_in_place) const {
    MemoryPlan plan{std::vector<int64_t>(blocks_.size())};
    for (size_t placed = 0; placed < order.size(); ++placed) {
      const size_t block = order[placed];
      std::vector<Barred> barred;
      for (const size_t other : order.first(placed)) {
        if (blocks_[other].last < blocks_[block].first ||
            blocks_[block].last < blocks_[other].first)
          continue;
        barred.push_back(barred_by(other, plan.offsets[other], block));
      }
      plan.offsets[block] = lowest_offset(barred, prefers_in_place);
      plan.bytes = std::max(plan.bytes, plan.offsets[block] + blocks_[block].bytes);
    }
    plan.bytes = round_up(plan.bytes, alignment_);
    return plan;
  }

 private:
  /// The offsets strictly between two, but perhaps for one.
  struct Barred {
    int64_t above;
    int64_t below;
    std::optional<int64_t> in_place;

    bool bars(int64_t offset) const {
      return offset > above && offset < below && offset != in_place;
    }
  };

  Barred barred_by(size_t other, int64_t offset, size_t block) const {
    int64_t before = blocks_[block].bytes;
    int64_t after = blocks_[other].bytes;
    bool in_place = false;
    for (const bool is_result : {true, false}) {
      const auto found =
          overlaps_.find(is_result ? std::pair(other, block) : std::pair(block, other));
      if (found == overlaps_.end()) continue;
      const Overlap& overlap = found->second;
      before =
          std::min(before, (is_result ? overlap.forwards : overlap.backwards).value_or(before));
      after = std::min(after, (is_result ? overlap.backwards : overlap.forwards).value_or(after));
      in_place = overlap.in_place;
    }
    return {offset - before, offset + after, in_place ? std::optional(offset) : std::nullopt};
  }

  int64_t lowest_offset(std::vector<Barred>& barred, bool prefers_in_place) const {
    std::ranges::sort(barred, {}, &Barred::above);
    int64_t lowest = 0;
    for (const Barred& range : barred) {
      if (lowest > range.above && lowest < range.below) lowest = round_up(range.below, alignment_);
    }
    for (const Barred& range : barred) {
      if (!range.in_place || (!prefers_in_place && *range.in_place > lowest)) continue;
      const int64_t offset = *range.in_place;
      if (std::ranges::none_of(barred, [&](const Barred& other) { return other.bars(offset); }))
        return offset;
    }
    return lowest;
  }

  std::span<const Lifetime> blocks_;
  int64_t alignment_;
  std::map<std::pair<size_t, size_t>, Overlap> overlaps_;
};

/// The order of time first, then that of size, then that of size with more and more noise.
std::vector<size_t> order_for(size_t attempt, std::span<const Lifetime> blocks) {
  std::minstd_rand random(attempt + 1);
  std::vector<double> ranks;
  for (const Lifetime& block : blocks) {
    const double noise = attempt < 2 ? 0 : static_cast<double>(random() % (1 + attempt)) / 8;
    ranks.push_back(attempt == 0 ? block.first : -static_cast<double>(block.bytes) * (1 + noise));
  }
  std::vector<size_t> order(blocks.size());
  std::iota(order.begin(), order.end(), size_t{0});
  std::ranges::stable_sort(order, {}, [&](size_t block) { return ranks[block]; });
  return order;
}

}  // namespace

MemoryPlan plan_arena(std::span<const Lifetime> blocks, std::span<const SharedBlocks> shared,
                      int64_t alignment) {
  MemoryPlan best = plan_memory(blocks, alignment);
  const size_t attempts =
      std::min(most_attempts, most_looks / (2 * blocks.size() * blocks.size() + 1));
  const FirstFit apart(blocks, {}, alignment);
  const FirstFit overlapping(blocks, shared, alignment);
  for (const auto& [fit, prefers_in_place] :
       {std::pair(&apart, false), {&overlapping, true}, {&overlapping, false}}) {
    for (size_t attempt = 0; attempt < attempts; ++attempt) {
      MemoryPlan plan = fit->plan(order_for(attempt, blocks), prefers_in_place);
      if (plan.bytes < best.bytes) best = std::move(plan);
    }
  }
  return best;
}

}  // namespace foveal
