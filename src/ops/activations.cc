#include "ops/activations.h"

#include <cmath>
#include <numbers>

#include "ops/elementwise.h"

namespace foveal::ops {
namespace {

template <class Formula>
Value in_floats(Value x, const Formula& formula) {
  return cast(formula(widen_to_float(x)), x.dtype());
}

Value expm1(Value x) { return pointwise(ScalarFn::expm1, x); }

}  // namespace

Value relu(Value x) { return maximum(x, 0); }

Value leaky_relu(Value x, double slope) {
  return in_floats(x, [&](Value v) { return where(v < 0, v * slope, v); });
}

Value prelu(Value x, Value slope) {
  require(broadcast_shapes(x.shape(), slope.shape()) == x.shape(),
          "slopes {} do not broadcast to {}", slope.shape(), x.shape());
  return where(x < 0, x * slope, x);
}

Value thresholded_relu(Value x, double threshold) {
  return where(widen_to_float(x) > threshold, x, 0);
}

Value elu(Value x, double alpha) {
  return in_floats(x, [&](Value v) { return where(v < 0, expm1(v) * alpha, v); });
}

Value selu(Value x, double alpha, double gamma) {
  return in_floats(x, [&](Value v) { return elu(v, alpha) * gamma; });
}

Value celu(Value x, double alpha) {
  return in_floats(x, [&](Value v) { return where(v < 0, expm1(v / alpha) * alpha, v); });
}

Value hard_sigmoid(Value x, double alpha, double beta) {
  return in_floats(x, [&](Value v) { return clip(v * alpha + beta, 0, 1); });
}

Value softsign(Value x) {
  return in_floats(x, [](Value v) { return v / (abs(v) + 1); });
}

Value softplus(Value x) {
  // Unlike -abs(v), this choice has a slope at 0, which makes up for the ReLU's lack of one.
  return in_floats(
      x, [](Value v) { return relu(v) + pointwise(ScalarFn::log1p, exp(where(v > 0, -v, v))); });
}

Value mish(Value x) {
  return in_floats(x, [](Value v) { return v * tanh(softplus(v)); });
}

Value swish(Value x, double scale) {
  if (scale == 1) return pointwise(ScalarFn::silu, x);
  return in_floats(x, [&](Value v) { return v * sigmoid(v * scale); });
}

Value gelu(Value x, bool approximate) {
  if (!approximate) return pointwise(ScalarFn::gelu, x);
  return in_floats(x, [](Value v) {
    const Value inner = (v + v * v * v * 0.044715) * std::sqrt(2 / std::numbers::pi);
    return v * 0.5 * (tanh(inner) + 1);
  });
}

Value shrink(Value x, double threshold, double bias) {
  return in_floats(x, [&](Value v) {
    return where(v < -threshold, v + bias, where(v > threshold, v - bias, 0));
  });
}

}  // namespace foveal::ops
