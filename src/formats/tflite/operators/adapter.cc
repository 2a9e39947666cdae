#include "formats/tflite/operators/adapter.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "ops/casts.h"
#include "ops/elementwise.h"
#include "ops/geometry.h"
#include "ops/quantization.h"

namespace foveal::tflite {
namespace {

ops::Levels all_levels(const Encoding& encoding) {
  require(is_integer(encoding.dtype) && highest_value(encoding.dtype) <= INT32_MAX,
          "expected a quantized output, got {}", encoding.dtype);
  return ops::Levels::of(encoding.dtype, encoding.zero());
}

}  // namespace

Value Operand::centred(int64_t along) const {
  return ops::centred(value, is_quantized() ? value.program().constant(zeros) : Value(), along);
}

Value Operand::real(DType real_dtype) const {
  if (!is_quantized()) return value;
  Program& program = value.program();
  // Some converters give a bias the axis of its weights.
  const int64_t along = value.rank() == 1 ? 0 : axis;
  return ops::dequantize(value, {program.constant(scales), program.constant(zeros), along},
                         real_dtype);
}

Value optional_real(const NodeContext& node, int index) {
  const Value given = node.optional(index);
  return given && given.size() > 0 ? Operand(node, index).real() : Value();
}

Value encoded(Value y, const Encoding& encoding) {
  if (!encoding.is_quantized()) return y;
  const auto spread = [&](const Tensor& parameters) {
    return ops::along_axis(cast(y.program().constant(parameters), y.dtype()), y.shape(),
                           encoding.axis);
  };
  const Value steps = ops::round_away_from_zero(y / spread(encoding.scales));
  return ops::saturating_cast(steps + spread(encoding.zeros), encoding.dtype);
}

Value requantized(const Operand& x, const Encoding& encoding, const ops::Levels& levels) {
  if (x == encoding) return ops::within_levels(x.value, levels);
  return rescaled(x.centred(), double{x.scale()} / encoding.scale(), levels);
}

Value requantized(const Operand& x, const Encoding& encoding) {
  if (!x.is_quantized() || !encoding.is_quantized() || x == encoding) return x.value;
  return requantized(x, encoding, all_levels(encoding));
}

Value rescaled(Value steps, double ratio, const ops::Levels& levels) {
  if (ratio == 1) return ops::onto_levels(steps, levels);
  return ops::tflite_rescale(steps, {{ops::Multiplier::of(ratio)}}, levels);
}

Value tabulated(const Operand& x, FunctionRef<Value(const Operand&)> function) {
  const double lowest = lowest_value(x.dtype);
  Operand all = x;
  all.value = cast(iota(x.value.program(), int64_t{1} << info(x.dtype).bits) + lowest, x.dtype);
  return gather(function(all), cast(x.value, DType::i32) - lowest, 0);
}

Value map_reals(const NodeContext& node, FunctionRef<Value(Value)> formula) {
  const Operand x(node, 0);
  const Encoding output = output_encoding(node);
  if (!x.has_levels() || x.scales.size() > 1) return encoded(formula(x.real()), output);
  // In float64, every back end folds the same table.
  return tabulated(x, [&](const Operand& all) {
    return cast(encoded(formula(all.real(DType::f64)), output), output.dtype);
  });
}

Activation activation_of(const NodeContext& node) {
  const int64_t number = node.integer("activation", 0);
  if (number < 0 || number > static_cast<int64_t>(Activation::tanh)) {
    fail(ErrorCode::unsupported, "fused activation {} is not supported", number);
  }
  return static_cast<Activation>(number);
}

Value activated(Value x, Activation activation) {
  switch (activation) {
    case Activation::relu: return ops::maximum(x, 0);
    case Activation::relu_1: return ops::clip(x, -1, 1);
    case Activation::relu_6: return ops::clip(x, 0, 6);
    case Activation::tanh: return ops::tanh(x);
    default: return x;
  }
}

Value finished(const NodeContext& node, Value y) {
  return encoded(activated(y, activation_of(node)), output_encoding(node));
}

ops::Levels levels_within(const Encoding& encoding, float low, float high) {
  const ops::Levels all = all_levels(encoding);
  const auto level = [&](float real) {
    const double steps = real == 0 ? 0 : std::round(real / encoding.scale());
    return static_cast<int32_t>(std::clamp<double>(steps + all.zero, all.low, all.high));
  };
  return {all.dtype, all.zero, level(low), level(high)};
}

ops::Levels output_levels(const NodeContext& node) {
  const Encoding output = output_encoding(node);
  switch (activation_of(node)) {
    case Activation::none: return all_levels(output);
    case Activation::relu: return levels_within(output, 0, INFINITY);
    case Activation::relu_1: return levels_within(output, -1, 1);
    case Activation::relu_6: return levels_within(output, 0, 6);
    default: fail(ErrorCode::unsupported, "a fused tanh is not supported on integers");
  }
}

Window window_of(const NodeContext& node, const Shape& shape, const Shape& kernel) {
  require(shape.size() == kernel.size() + 2, "expected {} axes, got shape {}", kernel.size() + 2,
          shape);
  const int64_t padding = node.integer("padding", 0);
  require(padding == 0 || padding == 1, "there is no kind of padding numbered {}", padding);
  const std::string_view letters = std::string_view("dhw").substr(3 - kernel.size());
  Window window;
  for (int axis = 0; axis < kernel.size(); ++axis) {
    WindowAxis along{kernel[axis], node.integer(std::string("stride_") + letters[axis], 0),
                     node.integer(std::string("dilation_") + letters[axis], 1)};
    along.positions(shape[axis + 1]);  // Checks the geometry.
    if (padding == 0) ops::pad_to_same(along, shape[axis + 1], true);
    window.push_back(along);
  }
  return window;
}

Value as_output_type(const NodeContext& node, Value x, int output) {
  return cast(x, output_encoding(node, output).dtype);
}

}  // namespace foveal::tflite
