#pragma once

#include "ir/primitives.h"

/// Matrix products and convolutions.
namespace foveal::ops {

/// By NumPy's rules: a vector on either side is a matrix with one row or column.
Value matmul(Value a, Value b);
/// alpha * matmul(a, b) + beta * c. `c` is optional, and broadcasts to the product.
Value gemm(Value a, Value b, Value c, double alpha, double beta);

/// The transpose of the convolution by `window`, from [N, spatial..., C] with weights
/// [C, K / groups, window...]. The window's padding is cut from the result; negative, it is added.
Value conv_transpose(Value x, Value weights, const Window& window, int64_t groups);

/// As `conv`, with -|x - w| in place of each product.
Value adder_conv(Value x, Value weights, const Window& window, int64_t groups);

/// Adds a vector, if there is one, along the last axis.
Value bias_add(Value x, Value bias);

}  // namespace foveal::ops
