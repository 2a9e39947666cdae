#pragma once

#include <optional>
#include <span>

#include "passes/memory_plan.h"

namespace foveal {

/// How a step's result may lie over an operand that nothing reads after it.
struct Overlap {
  /// Working from the start, if the result begins at least this many bytes before the operand.
  std::optional<int64_t> forwards = {};
  /// Working from the end, if it begins at least this many bytes after the operand.
  std::optional<int64_t> backwards = {};
  bool in_place = false;
};

struct SharedBlocks {
  size_t operand;
  size_t result;
  Overlap overlap;
};

/// Lays blocks out in as few bytes as it can find. Those that are alive at the same time do not
/// overlap, except as `shared` allows and where that lowers the total.
MemoryPlan plan_arena(std::span<const Lifetime> blocks, std::span<const SharedBlocks> shared,
                      int64_t alignment);

}  // namespace foveal
