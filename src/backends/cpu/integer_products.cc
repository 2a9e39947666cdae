#include "backends/cpu/integer_products.h"

#include <algorithm>
#include <cmath>

#include "ir/layout.h"
#include "ops/arithmetic.h"

namespace foveal::cpu {
namespace {

struct Interval {
  double low, high;
};

std::optional<Interval> literal_interval(const Tensor& literal) {
  constexpr int64_t most_read = 16;
  if (literal.size() == 0 || literal.size() > most_read) return {};
  const std::vector<double> values = literal.to_doubles();
  if (!std::ranges::all_of(values, [](double value) { return value == std::floor(value); }))
    return {};
  return Interval{std::ranges::min(values), std::ranges::max(values)};
}

std::optional<Interval> interval_of(const Program& program, Id id, int depth_left = 8) {
  const Instruction& instruction = program[id];
  const DType dtype = instruction.type.dtype;
  if (is_integer(dtype) && size_of(dtype) == 1)
    return Interval{lowest_value(dtype), highest_value(dtype)};
  if (depth_left == 0 || (dtype != DType::i32 && dtype != DType::f32)) return {};
  if (const auto* literal = instruction.as<prim::Constant>())
    return literal_interval(literal->tensor);
  const auto of_operand = [&](int i) {
    return interval_of(program, instruction.operands[i], depth_left - 1);
  };
  if (instruction.applies(ScalarFn::cast) ||
      (is_view(instruction) && instruction.as<prim::Bitcast>() == nullptr))
    return of_operand(0);
  if (!instruction.applies(ScalarFn::sub)) return {};
  const auto a = of_operand(0);
  const auto b = of_operand(1);
  return a && b ? std::optional(Interval{a->low - b->high, a->high - b->low}) : std::nullopt;
}

/// Some channels of `value`, which may broadcast along them, as floats. The slice goes under the
/// arithmetic, so that each run of constant weights is folded from its own part alone.
Value channels_as_floats(Value value, int axis, int64_t begin, int64_t end) {
  if (value->applies(ScalarFn::sub)) {
    return channels_as_floats(value.operand(0), axis, begin, end) -
           channels_as_floats(value.operand(1), axis, begin, end);
  }
  if (value->applies(ScalarFn::cast) && is_integer(value.operand(0).dtype()))
    value = value.operand(0);
  const bool broadcasts = value.rank() == 0 || value.dim(axis) == 1;
  return cast(broadcasts ? value : slice(value, axis, begin, end), DType::f32);
}

}  // namespace

std::optional<double> whole_number_bound(const Program& program, Id id) {
  const auto interval = interval_of(program, id);
  return interval ? std::optional(std::max({-interval->low, interval->high, 1.0})) : std::nullopt;
}

int64_t exact_channels(const Program& program, const Instruction& product) {
  const auto x = whole_number_bound(program, product.operands[0]);
  const auto weights = whole_number_bound(program, product.operands[1]);
  if (!x || !weights) return 0;
  constexpr double exact_up_to = 0x1p24;
  auto channels = static_cast<int64_t>(exact_up_to / (*x * *weights));
  const auto* conv = product.as<prim::Conv>();
  if (conv == nullptr) return channels;
  for (const WindowAxis& axis : conv->window)
    channels = axis.input_dilation == 1 ? channels / axis.size : 0;
  return channels;
}

Value product_in_floats(const Instruction& product, Value x, Value weights, int64_t channels) {
  const auto* p = product.as<prim::Conv>();
  const int64_t depth = weights.dim(-2);
  const Shape pixels = x.shape().slice(0, x.rank() - 1);
  const int64_t groups = x.dim(-1) / depth;
  const Value grouped =
      reshape(channels_as_floats(x, -1, 0, x.dim(-1)), pixels + Shape{groups, depth});
  const int64_t run = ceil_div(depth, ceil_div(depth, channels));
  Value sum;
  for (int64_t begin = 0; begin < depth; begin += run) {
    const int64_t end = std::min(begin + run, depth);
    const Value left =
        reshape(slice(grouped, -1, begin, end), pixels + Shape{groups * (end - begin)});
    const Value right = channels_as_floats(weights, -2, begin, end);
    const Value term =
        cast(p != nullptr ? conv(left, right, p->window, groups) : dot(left, right), DType::i32);
    sum = sum ? sum + term : term;
  }
  return sum;
}

}  // namespace foveal::cpu
