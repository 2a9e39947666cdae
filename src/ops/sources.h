#pragma once

#include "ir/primitives.h"

/// Tensors that are made from a few numbers.
namespace foveal::ops {

/// `count` evenly spaced numbers from the scalar `start` to the scalar `stop`, both included.
Value linspace(Value start, Value stop, int64_t count);
/// 0 to n - 1 for each n of the integers `lengths`, joined.
Value length_ranges(Value lengths);
/// True where all indices are equal.
Value diagonal_mask(Program& program, const Shape& shape);

}  // namespace foveal::ops
