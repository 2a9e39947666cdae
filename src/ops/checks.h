#pragma once

#include <string_view>

#include "ir/program.h"

/// Checks on an operator's arguments, whose errors call them by `name`.
namespace foveal::ops {

inline void require_rank(Value x, std::string_view name, int rank) {
  require(x.rank() == rank, "{}: expected {} axes, got shape {}", name, rank, x.shape());
}

/// Passes a value that was left out.
inline void require_shape(Value x, std::string_view name, const Shape& shape) {
  if (x) require(x.shape() == shape, "{}: expected shape {}, got {}", name, shape, x.shape());
}

}  // namespace foveal::ops
