#pragma once

#include <span>
#include <string_view>

#include "ir/primitives.h"

/// Products and determinants beyond the plain matrix product.
namespace foveal::ops {

/// As NumPy's. The operands are multiplied from left to right.
Value einsum(std::string_view equation, std::span<const Value> operands);

/// y[m, s] = x[m] . weights[groups[m, s]], for [M, K], [G, K, N] and integers [M, S].
Value grouped_matmul(Value x, Value weights, Value groups);

/// Of each matrix of [..., n, n].
Value determinant(Value x);

}  // namespace foveal::ops
