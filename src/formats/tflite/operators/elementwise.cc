#include "ops/elementwise.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>

#include "formats/tflite/operators/adapter.h"
#include "ops/movement.h"

/// The functions of several tensors, which broadcast.
namespace foveal::tflite {
namespace {

/// Two quantized inputs, as int32 in one finer unit.
struct Aligned {
  Value a;
  Value b;
  double unit;
};

Aligned aligned(const Operand& a, const Operand& b, int headroom) {
  const double coarsest = 2.0 * std::max(a.scale(), b.scale());
  const auto align = [&](const Operand& x) {
    return ops::tflite_scale_down(x.centred(), headroom, ops::Multiplier::of(x.scale() / coarsest));
  };
  return {align(a), align(b), std::ldexp(coarsest, -headroom)};
}

int headroom_for_sums(const Operand& x) { return size_of(x.dtype) == 1 ? 20 : 15; }

Value on_output(const NodeContext& node, Value steps, double unit) {
  return rescaled(steps, unit / output_encoding(node).scale(), output_levels(node));
}

template <ScalarFn fn>
Results add_or_subtract(const NodeContext& node) {
  const Operand a(node, 0), b(node, 1);
  if (!a.has_levels()) return activated(combine(fn, a.value, b.value), activation_of(node));
  const Aligned both = aligned(a, b, headroom_for_sums(a));
  return on_output(node, combine(fn, both.a, both.b), both.unit);
}

Results multiply(const NodeContext& node) {
  const Operand a(node, 0), b(node, 1);
  if (!a.has_levels()) return activated(a.value * b.value, activation_of(node));
  return rescaled(a.centred() * b.centred(), a.scale() * b.scale() / output_encoding(node).scale(),
                  output_levels(node));
}

Results squared_difference(const NodeContext& node) {
  const Operand a(node, 0), b(node, 1);
  if (!a.has_levels()) return (a.value - b.value) * (a.value - b.value);
  const Aligned both = aligned(a, b, size_of(a.dtype) == 1 ? 7 : 0);
  return on_output(node, (both.a - both.b) * (both.a - both.b), both.unit * both.unit);
}

template <ScalarFn fn>
Results extreme(const NodeContext& node) {
  const Encoding output = output_encoding(node);
  return combine(fn, requantized({node, 0}, output), requantized({node, 1}, output));
}

template <Value (*formula)(Value, Value)>
Results of_two_reals(const NodeContext& node) {
  return finished(node, formula(Operand(node, 0).real(), Operand(node, 1).real()));
}

Value quotient(Value a, Value b) { return a / b; }

Value angle(Value y, Value x) {
  // The reciprocal tells the two zeros apart.
  const auto is_negative = [](Value value) { return (value < 0) | (1 / value < 0); };
  const Value acute =
      pointwise(ScalarFn::atan, ops::where(ops::equal(y, 0), 0, ops::abs(y) / ops::abs(x)));
  const Value upper = select(is_negative(x), std::numbers::pi - acute, acute);
  return select(is_negative(y), -upper, upper);
}

template <ScalarFn fn>
Results on_bits(const NodeContext& node) {
  return combine(fn, node.input(0), node.input(1));
}

template <ScalarFn fn, int first = 0>
Value compared(const NodeContext& node) {
  const Operand a(node, first), b(node, 1 - first);
  if (!a.has_levels() || a == b) return combine(fn, a.value, b.value);
  const Aligned both = aligned(a, b, headroom_for_sums(a));
  return combine(fn, both.a, both.b);
}

template <ScalarFn fn, int first = 0>
Results comparison(const NodeContext& node) {
  return compared<fn, first>(node);
}

Results not_equal(const NodeContext& node) {
  return ops::logical_not(compared<ScalarFn::equal>(node));
}

Results add_n(const NodeContext& node) {
  std::vector<Value> terms{Operand(node, 0).real()};
  for (int i = 1; i < node.input_count(); ++i) terms.push_back(Operand(node, i).real());
  return finished(node, ops::fold(ScalarFn::add, terms));
}

/// In the first version, a vector of conditions picks whole rows.
template <bool picks_rows>
Results choose(const NodeContext& node) {
  Value condition = node.input(0);
  const int rank = node.input(1).rank();
  if (picks_rows && condition.rank() == 1) {
    condition = ops::unsqueeze(condition, Dims::range(1, std::max(rank, 1)));
  }
  const Encoding output = output_encoding(node);
  return select(condition, requantized({node, 1}, output), requantized({node, 2}, output));
}

Results convert(const NodeContext& node) { return as_output_type(node, node.input(0)); }

constexpr auto elementwise_table = std::to_array<Operator>({
    {"ADD", "activation:i8", add_or_subtract<ScalarFn::add>},
    {"ADD_N", "", add_n},
    {"ATAN2", "", of_two_reals<angle>},
    {"BITWISE_XOR", "", on_bits<ScalarFn::bit_xor>},
    {"CAST", "", convert},
    {"DIV", "activation:i8", of_two_reals<quotient>},
    {"EQUAL", "", comparison<ScalarFn::equal>},
    {"FLOOR_DIV", "", of_two_reals<ops::floor_div>},
    {"FLOOR_MOD", "", of_two_reals<ops::mod>},
    {"GREATER", "", comparison<ScalarFn::less, 1>},
    {"GREATER_EQUAL", "", comparison<ScalarFn::less_equal, 1>},
    {"LESS", "", comparison<ScalarFn::less>},
    {"LESS_EQUAL", "", comparison<ScalarFn::less_equal>},
    {"LOGICAL_AND", "", on_bits<ScalarFn::bit_and>},
    {"LOGICAL_OR", "", on_bits<ScalarFn::bit_or>},
    {"MAXIMUM", "", extreme<ScalarFn::max>},
    {"MINIMUM", "", extreme<ScalarFn::min>},
    {"MUL", "activation:i8", multiply},
    {"NOT_EQUAL", "", not_equal},
    {"POW", "", of_two_reals<ops::pow>},
    {"RIGHT_SHIFT", "", on_bits<ScalarFn::shift_right>},
    {"SELECT", "", choose<true>},
    {"SELECT_V2", "", choose<false>},
    {"SQUARED_DIFFERENCE", "", squared_difference},
    {"SUB", "activation:i8", add_or_subtract<ScalarFn::sub>},
});

}  // namespace

std::span<const Operator> elementwise_operators() { return elementwise_table; }

}  // namespace foveal::tflite
