#include <array>
#include <cmath>

#include "formats/tflite/operators/adapter.h"
#include "ops/activations.h"
#include "ops/composites.h"
#include "ops/elementwise.h"
#include "ops/normalization.h"
#include "ops/quantization.h"

/// The functions of one tensor.
namespace foveal::tflite {
namespace {

template <ScalarFn fn>
Results unary(const NodeContext& node) {
  return map_reals(node, [](Value x) { return pointwise(fn, x); });
}

template <Value (*formula)(Value)>
Results of_reals(const NodeContext& node) {
  return map_reals(node, [](Value x) { return formula(x); });
}

Value reciprocal_root(Value x) { return 1 / ops::sqrt(x); }
Value squared(Value x) { return x * x; }
Value unit_elu(Value x) { return ops::elu(x, 1); }

Results gelu(const NodeContext& node) {
  return map_reals(node, [&](Value x) { return ops::gelu(x, node.flag("approximate")); });
}

Value bounded(const NodeContext& node, float low, float high) {
  const Operand x(node, 0);
  const Encoding output = output_encoding(node);
  if (x.has_levels()) return requantized(x, output, levels_within(output, low, high));
  return std::isinf(high) ? ops::maximum(x.value, low) : ops::clip(x.value, low, high);
}

Results relu(const NodeContext& node) { return bounded(node, 0, INFINITY); }

template <int low, int high>
Results relu_between(const NodeContext& node) {
  return bounded(node, low, high);
}

/// Quantized `x` where it is positive, and else `negative` steps, each worth `ratio` of the output.
Value two_sloped(const NodeContext& node, const Operand& x, Value negative, float ratio) {
  const ops::Levels levels = output_levels(node);
  const Value steps = x.centred();
  return select(steps >= 0, rescaled(steps, x.scale() / output_encoding(node).scale(), levels),
                rescaled(negative, ratio, levels));
}

Results leaky_relu(const NodeContext& node) {
  const Operand x(node, 0);
  const auto slope = static_cast<float>(node.number("alpha", 0));
  if (!x.has_levels()) return ops::leaky_relu(x.value, slope);
  const float ratio = x.scale() * slope / output_encoding(node).scale();
  return tabulated(x,
                   [&](const Operand& all) { return two_sloped(node, all, all.centred(), ratio); });
}

Results prelu(const NodeContext& node) {
  const Operand x(node, 0);
  const Operand slope(node, 1);
  if (!x.has_levels()) return ops::prelu(x.value, slope.real());
  return two_sloped(node, x, x.centred() * slope.centred(),
                    x.scale() * slope.scale() / output_encoding(node).scale());
}

Results magnitude(const NodeContext& node) {
  const Operand x(node, 0);
  if (!x.has_levels()) return ops::abs(x.value);
  return rescaled(ops::abs(x.centred()), x.scale() / output_encoding(node).scale(),
                  output_levels(node));
}

/// Whether the levels of `encoding` divide the range from 0 to 1 among them.
bool spans_probabilities(const Encoding& encoding) {
  return encoding.is_quantized() && size_of(encoding.dtype) <= 2 &&
         encoding.zero() == lowest_value(encoding.dtype) &&
         std::abs(std::ldexp(encoding.scale(), info(encoding.dtype).bits) - 1) < 1e-3;
}

Results softmax(const NodeContext& node) {
  const Operand x(node, 0);
  const Encoding output = output_encoding(node);
  const double beta = node.number("beta", 0);
  if (x.has_levels() && size_of(x.dtype) == 1 && spans_probabilities(output) && beta > 0) {
    return ops::tflite_softmax(x.value, beta * x.scale(), output.dtype);
  }
  return encoded(ops::softmax(ops::affine(x.real(), beta), -1), output);
}

Results log_softmax(const NodeContext& node) {
  return finished(node, ops::log_softmax(Operand(node, 0).real(), -1));
}

Results l2_normalization(const NodeContext& node) {
  constexpr double least_norm = 1e-6;
  return finished(node, ops::l2_normalize(Operand(node, 0).real(), {-1}, least_norm * least_norm));
}

Results local_response_normalization(const NodeContext& node) {
  return ops::local_response_norm(node.input(0), 2 * node.integer("radius", 0) + 1,
                                  node.number("bias", 0), node.number("alpha", 0),
                                  node.number("beta", 0));
}

Results quantize(const NodeContext& node) {
  const Operand x(node, 0);
  const Encoding output = output_encoding(node);
  require(output.is_quantized(), "expected an output with a scale and a zero point");
  return is_float(x.dtype) ? encoded(x.value, output) : requantized(x, output, output_levels(node));
}

Results dequantize(const NodeContext& node) { return cast(Operand(node, 0).real(), DType::f32); }

Results fake_quant(const NodeContext& node) {
  const Value x = node.input(0);
  const int64_t bits = node.integer("num_bits", 0);
  require(bits >= 2 && bits <= 16, "expected 2 to 16 bits, got {}", bits);
  return ops::fake_quantize(x, scalar_like(x, node.number("min", 0)),
                            scalar_like(x, node.number("max", 0)),
                            node.flag("narrow_range") ? 1 : 0, (1 << bits) - 1);
}

constexpr auto activation_table = std::to_array<Operator>({
    {"ABS", "", magnitude},
    {"CEIL", "", unary<ScalarFn::ceil>},
    {"COS", "", unary<ScalarFn::cos>},
    {"DEQUANTIZE", "", dequantize},
    {"ELU", "", of_reals<unit_elu>},
    {"EXP", "", unary<ScalarFn::exp>},
    {"FAKE_QUANT", "min:f32 max:f32 num_bits:i32 narrow_range:i8", fake_quant},
    {"FLOOR", "", unary<ScalarFn::floor>},
    {"GELU", "approximate:i8", gelu},
    {"HARD_SWISH", "", unary<ScalarFn::hard_swish>},
    {"L2_NORMALIZATION", "activation:i8", l2_normalization},
    {"LEAKY_RELU", "alpha:f32", leaky_relu},
    {"LOCAL_RESPONSE_NORMALIZATION", "radius:i32 bias:f32 alpha:f32 beta:f32",
     local_response_normalization},
    {"LOG", "", unary<ScalarFn::log>},
    {"LOGICAL_NOT", "", of_reals<ops::logical_not>},
    {"LOGISTIC", "", unary<ScalarFn::sigmoid>},
    {"LOG_SOFTMAX", "", log_softmax},
    {"NEG", "", unary<ScalarFn::neg>},
    {"PRELU", "", prelu},
    {"QUANTIZE", "", quantize},
    {"RELU", "", relu},
    {"RELU6", "", relu_between<0, 6>},
    {"RELU_0_TO_1", "", relu_between<0, 1>},
    {"RELU_N1_TO_1", "", relu_between<-1, 1>},
    {"ROUND", "", unary<ScalarFn::round>},
    {"RSQRT", "", of_reals<reciprocal_root>},
    {"SIGN", "", unary<ScalarFn::sign>},
    {"SIN", "", unary<ScalarFn::sin>},
    {"SOFTMAX", "beta:f32", softmax},
    {"SQRT", "", unary<ScalarFn::sqrt>},
    {"SQUARE", "", of_reals<squared>},
    {"TANH", "", unary<ScalarFn::tanh>},
});

}  // namespace

std::span<const Operator> activation_operators() { return activation_table; }

}  // namespace foveal::tflite
