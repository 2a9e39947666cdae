#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace foveal {

/// A block of memory that is needed from step `first` to step `last`, both included.
struct Lifetime {
  int64_t bytes;
  int first;
  int last;
};

struct MemoryPlan {
  std::vector<int64_t> offsets;
  int64_t bytes = 0;
};

/// Lays blocks out in one workspace, so that those alive at the same time do not overlap.
/// Blocks take turns in slots, each centred in its slot. So when threads divide arrays evenly, the
/// same addresses tend to stay with the same core, and need not be taken from another's cache.
/// A workspace that no cache holds is packed tightly instead, if that saves much.
MemoryPlan plan_memory(std::span<const Lifetime> blocks, int64_t alignment);

}  // namespace foveal
