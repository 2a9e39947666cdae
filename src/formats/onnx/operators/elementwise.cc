#include <array>

#include "formats/onnx/operators/adapter.h"
#include "ops/elementwise.h"
#include "ops/reductions.h"

namespace foveal::onnx {
namespace {

template <ScalarFn fn>
Results unary(const NodeContext& node) {
  return pointwise(fn, node.input(0));
}

/// Before opset 7, the axes of the second operand may line up with the first's from `axis` on.
Value second_operand(const NodeContext& node) {
  const Value a = node.input(0);
  const Value b = node.input(1);
  if (!node.flag("broadcast") || !node.has("axis") || b.size() == 1) return b;
  const int trailing = a.rank() - checked_axis(node.get<int64_t>("axis"), a.rank()) - b.rank();
  require(trailing >= 0, "{} does not fit {} from axis {}", b.shape(), a.shape(),
          node.get<int64_t>("axis"));
  return reshape(b, b.shape() + Dims::filled(trailing, 1));
}

template <ScalarFn fn>
Results binary(const NodeContext& node) {
  return pointwise(fn, node.input(0), second_operand(node));
}

template <ScalarFn fn>
Results swapped(const NodeContext& node) {
  return pointwise(fn, second_operand(node), node.input(0));
}

template <Value (*function)(Value, Value)>
Results of_pair(const NodeContext& node) {
  return function(node.input(0), second_operand(node));
}

template <ScalarFn fn>
Results variadic(const NodeContext& node) {
  return cast(ops::fold(fn, node.inputs()), node.input(0).dtype());
}

Results mean(const NodeContext& node) {
  return cast(ops::fold(ScalarFn::add, node.inputs()) / node.input_count(), node.input(0).dtype());
}

Results mod(const NodeContext& node) {
  if (node.flag("fmod")) return binary<ScalarFn::rem>(node);
  return of_pair<ops::mod>(node);
}

Results bit_shift(const NodeContext& node) {
  node.get<std::string>("direction");
  const auto fn = choice<ScalarFn>(
      node, "direction", {{"LEFT", ScalarFn::shift_left}, {"RIGHT", ScalarFn::shift_right}});
  return pointwise(fn, node.input(0), node.input(1));
}

Results clip(const NodeContext& node) {
  Value x = node.input(0);
  const auto bound = [&](std::string_view name, int index) {
    if (node.has(name)) return scalar_like(x, node.get<double>(name));
    const Value given = node.optional(index);
    return given ? reshape(given, {}) : given;
  };
  if (const Value low = bound("min", 1)) x = ops::maximum(x, low);
  if (const Value high = bound("max", 2)) x = ops::minimum(x, high);
  return x;
}

Results is_inf(const NodeContext& node) {
  return ops::is_infinite(node.input(0), node.flag("detect_negative", true),
                          node.flag("detect_positive", true));
}

Results reciprocal(const NodeContext& node) { return 1 / node.input(0); }

/// Opset 9 takes integers too.
Value erf(Value x) { return cast(pointwise(ScalarFn::erf, ops::widen_to_float(x)), x.dtype()); }

Results where(const NodeContext& node) {
  return select(node.input(0), node.input(1), node.input(2));
}

constexpr std::string_view old_broadcast = "axis broadcast";

constexpr auto elementwise_table = std::to_array<Operator>({
    {"Abs", "", unary<ScalarFn::abs>},
    {"Acos", "", unary<ScalarFn::acos>},
    {"Acosh", "", unary<ScalarFn::acosh>},
    {"Add", old_broadcast, binary<ScalarFn::add>},
    {"And", old_broadcast, binary<ScalarFn::bit_and>},
    {"Asin", "", unary<ScalarFn::asin>},
    {"Asinh", "", unary<ScalarFn::asinh>},
    {"Atan", "", unary<ScalarFn::atan>},
    {"Atanh", "", unary<ScalarFn::atanh>},
    {"BitShift", "direction", bit_shift},
    {"BitwiseAnd", "", binary<ScalarFn::bit_and>},
    {"BitwiseNot", "", of_input<ops::bitwise_not>},
    {"BitwiseOr", "", binary<ScalarFn::bit_or>},
    {"BitwiseXor", "", binary<ScalarFn::bit_xor>},
    {"Ceil", "", unary<ScalarFn::ceil>},
    {"Clip", "max min", clip},
    {"Cos", "", unary<ScalarFn::cos>},
    {"Cosh", "", unary<ScalarFn::cosh>},
    {"Div", old_broadcast, binary<ScalarFn::div>},
    {"Equal", old_broadcast, of_pair<ops::equal_elements>},
    {"Erf", "", of_input<erf>},
    {"Exp", "", unary<ScalarFn::exp>},
    {"Expm1", "", unary<ScalarFn::expm1>},
    {"Floor", "", unary<ScalarFn::floor>},
    {"Greater", old_broadcast, swapped<ScalarFn::less>},
    {"GreaterOrEqual", "", swapped<ScalarFn::less_equal>},
    {"HardSwish", "", unary<ScalarFn::hard_swish>},
    {"IsInf", "detect_negative detect_positive", is_inf},
    {"IsNaN", "", of_input<ops::is_nan>},
    {"Less", old_broadcast, binary<ScalarFn::less>},
    {"LessOrEqual", "", binary<ScalarFn::less_equal>},
    {"Log", "", of_input<ops::stable_log>},
    {"Log1p", "", unary<ScalarFn::log1p>},
    {"Max", "", variadic<ScalarFn::max>},
    {"Mean", "", mean},
    {"Min", "", variadic<ScalarFn::min>},
    {"Mod", "fmod", mod},
    {"Mul", old_broadcast, binary<ScalarFn::mul>},
    {"Neg", "", unary<ScalarFn::neg>},
    {"Not", "", of_input<ops::logical_not>},
    {"Or", old_broadcast, binary<ScalarFn::bit_or>},
    {"Pow", old_broadcast, of_pair<ops::pow>},
    {"Reciprocal", "", reciprocal},
    {"Round", "", unary<ScalarFn::round>},
    {"Sigmoid", "", unary<ScalarFn::sigmoid>},
    {"Sign", "", unary<ScalarFn::sign>},
    {"Sin", "", unary<ScalarFn::sin>},
    {"Sinh", "", unary<ScalarFn::sinh>},
    {"Sqrt", "", unary<ScalarFn::sqrt>},
    {"Sub", old_broadcast, binary<ScalarFn::sub>},
    {"Sum", "", variadic<ScalarFn::add>},
    {"Tan", "", unary<ScalarFn::tan>},
    {"Tanh", "", unary<ScalarFn::tanh>},
    {"Where", "", where},
    {"Xor", old_broadcast, binary<ScalarFn::bit_xor>},
});

}  // namespace

std::span<const Operator> elementwise_operators() { return elementwise_table; }

}  // namespace foveal::onnx
