#include "passes/memory_plan.h"

#include <algorithm>
#include <map>
#include <numeric>
#include <queue>

#include "core/arithmetic.h"

namespace foveal {

namespace {

MemoryPlan plan_in_slots(std::span<const Lifetime> blocks, int64_t alignment) {
  std::vector<size_t> order(blocks.size());
  std::iota(order.begin(), order.end(), size_t{0});
  std::erase_if(order, [&](size_t block) { return blocks[block].bytes == 0; });
  std::ranges::stable_sort(order, {}, [&](size_t block) {
    return std::pair(blocks[block].first, -blocks[block].bytes);
  });
  const auto ends_later = [&](size_t a, size_t b) { return blocks[a].last > blocks[b].last; };
  std::priority_queue<size_t, std::vector<size_t>, decltype(ends_later)> alive(ends_later);

  std::vector<int64_t> slot_bytes;
  std::vector<size_t> slot_of(blocks.size());
  std::multimap<int64_t, size_t> free_slots;
  for (const size_t block : order) {
    for (; !alive.empty() && blocks[alive.top()].last < blocks[block].first; alive.pop()) {
      free_slots.emplace(slot_bytes[slot_of[alive.top()]], slot_of[alive.top()]);
    }
    const int64_t bytes = round_up(blocks[block].bytes, alignment);
    if (free_slots.empty()) {
      free_slots.emplace(0, slot_bytes.size());
      slot_bytes.push_back(0);
    }
    // The smallest that fits, or else the largest, which grows. Among equals, the last to be freed
    // is the likeliest to be in cache.
    const auto fitting = free_slots.lower_bound(bytes);
    const auto slot =
        std::prev(fitting == free_slots.end() ? fitting : free_slots.upper_bound(fitting->first));
    slot_of[block] = slot->second;
    slot_bytes[slot->second] = std::max(slot->first, bytes);
    free_slots.erase(slot);
    alive.push(block);
  }

  MemoryPlan plan{std::vector<int64_t>(blocks.size())};
  std::vector<int64_t> slot_offsets;
  for (const int64_t bytes : slot_bytes) {
    slot_offsets.push_back(plan.bytes);
    plan.bytes = checked_add(plan.bytes, bytes);
  }
  for (const size_t block : order) {
    const size_t slot = slot_of[block];
    plan.offsets[block] =
        slot_offsets[slot] + (slot_bytes[slot] - blocks[block].bytes) / 2 / alignment * alignment;
  }
  return plan;
}

/// The largest first, each at the lowest address that is free for all its life.
MemoryPlan plan_tightly(std::span<const Lifetime> blocks, int64_t alignment) {
  std::vector<size_t> order(blocks.size());
  std::iota(order.begin(), order.end(), size_t{0});
  std::erase_if(order, [&](size_t block) { return blocks[block].bytes == 0; });
  std::ranges::stable_sort(order, std::greater(),
                           [&](size_t block) { return blocks[block].bytes; });
  MemoryPlan plan{std::vector<int64_t>(blocks.size())};
  std::vector<size_t> by_address;
  for (const size_t block : order) {
    const Lifetime& life = blocks[block];
    int64_t& offset = plan.offsets[block];
    for (const size_t other : by_address) {
      if (blocks[other].last < life.first || blocks[other].first > life.last) continue;
      if (plan.offsets[other] >= offset + life.bytes) break;
      offset = std::max(offset, round_up(plan.offsets[other] + blocks[other].bytes, alignment));
    }
    const auto address_of = [&](size_t other) { return plan.offsets[other]; };
    by_address.insert(std::ranges::upper_bound(by_address, offset, {}, address_of), block);
    plan.bytes = std::max(plan.bytes, round_up(offset + life.bytes, alignment));
  }
  return plan;
}

}  // namespace

MemoryPlan plan_memory(std::span<const Lifetime> blocks, int64_t alignment) {
  constexpr int64_t beyond_the_caches = 32 << 20;
  constexpr size_t most_blocks_to_compare = 20'000;
  MemoryPlan slotted = plan_in_slots(blocks, alignment);
  if (slotted.bytes < beyond_the_caches || blocks.size() > most_blocks_to_compare) return slotted;
  MemoryPlan tight = plan_tightly(blocks, alignment);
  return tight.bytes < slotted.bytes / 10 * 9 ? tight : slotted;
}

}  // namespace foveal
