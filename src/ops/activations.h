#pragma once

#include "ir/primitives.h"

namespace foveal::ops {

Value relu(Value x);
Value leaky_relu(Value x, double slope);
/// `slope` broadcasts to the shape of `x`.
Value prelu(Value x, Value slope);
Value thresholded_relu(Value x, double threshold);
Value elu(Value x, double alpha);
Value selu(Value x, double alpha, double gamma);
Value celu(Value x, double alpha);
Value hard_sigmoid(Value x, double alpha, double beta);
Value softsign(Value x);
Value softplus(Value x);
Value mish(Value x);
/// x * sigmoid(scale * x).
Value swish(Value x, double scale);
/// Exact, or by the approximation with tanh.
Value gelu(Value x, bool approximate);
/// 0 within `threshold` of zero; elsewhere `bias` nearer to it.
Value shrink(Value x, double threshold, double bias);

}  // namespace foveal::ops
