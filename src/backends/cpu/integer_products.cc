#include "backends/cpu/integer_products.h"

#include <algorithm>

#include "ops/arithmetic.h"
#include "passes/centred.h"

namespace foveal::cpu {
namespace {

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
