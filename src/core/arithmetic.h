#pragma once

#include <cstdint>

#include "core/error.h"

namespace foveal {

/// For a non-negative `value` and a positive `divisor`.
constexpr int64_t ceil_div(int64_t value, int64_t divisor) {
  return value / divisor + (value % divisor > 0 ? 1 : 0);
}

constexpr int64_t round_up(int64_t value, int64_t multiple) {
  return ceil_div(value, multiple) * multiple;
}

/// Arithmetic on sizes that come from a file or a caller.
inline int64_t checked_add(int64_t a, int64_t b) {
  int64_t sum = 0;
  require(!__builtin_add_overflow(a, b, &sum), "the size {} + {} is too large", a, b);
  return sum;
}

inline int64_t checked_mul(int64_t a, int64_t b) {
  int64_t product = 0;
  require(!__builtin_mul_overflow(a, b, &product), "the size {} * {} is too large", a, b);
  return product;
}

/// An index into `extent` elements, counted from the end when negative.
inline int64_t checked_index(int64_t index, int64_t extent) {
  require(index >= -extent && index < extent, "index {} is out of range for an axis of extent {}",
          index, extent);
  return index < 0 ? index + extent : index;
}

/// An axis of a tensor with `rank` axes, counted from the end when negative.
inline int checked_axis(int64_t axis, int rank) {
  require(axis >= -rank && axis < rank, "axis {} is out of range for rank {}", axis, rank);
  return static_cast<int>(axis < 0 ? axis + rank : axis);
}

}  // namespace foveal
