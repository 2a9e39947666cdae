#pragma once

#include "core/arithmetic.h"
#include "core/thread_pool.h"

/// Dividing work into blocks that stay in cache.
namespace foveal::cpu {

/// Calls `body` with consecutive parts of `whole` that are alike in size, and `most` at the most.
template <class Body>
void for_each_block(Range whole, int64_t most, const Body& body) {
  const auto blocks = static_cast<int>(ceil_div(whole.size(), most));
  for (int index = 0; index < blocks; ++index) {
    const Range block = Share{index, blocks}.of(whole.size());
    body(Range{whole.begin + block.begin, whole.begin + block.end});
  }
}

/// Rounds up to an odd number of cache lines. Rows that far apart fall in different cache sets.
inline int64_t odd_lines(int64_t floats) { return (ceil_div(floats, 16) | 1) * 16; }

}  // namespace foveal::cpu
