#include "ops/fixed_point.h"

#include "ops/arithmetic.h"
#include "ops/elementwise.h"

namespace foveal::ops {

Levels Levels::of(DType dtype, int32_t zero) {
  return {dtype, zero, static_cast<int32_t>(lowest_value(dtype)),
          static_cast<int32_t>(highest_value(dtype))};
}

std::vector<Value> Rescale::decompose(std::span<const Value> operands) const {
  using enum ScalarFn;
  // A float32 is a multiplier of 24 bits over a power of two.
  constexpr int fraction_bits = 23;
  constexpr int32_t leading_one = 1 << fraction_bits;
  const Value bits = bitcast(ops::abs(operands[1]), DType::i32);
  const Value magnitude = combine(bit_and, bits, leading_one - 1) + leading_one;
  const Value multiplier = where(operands[1] < 0, -magnitude, magnitude);
  const Value exponent = combine(shift_right, bits, fraction_bits) - 127;
  const Value shift = foveal::cast(clip(fraction_bits - exponent, 1, 62), DType::i64);

  const Value product =
      foveal::cast(operands[0], DType::i64) * foveal::cast(multiplier, DType::i64);
  const Value under_half = combine(shift_left, 1, shift - 1) - 1;
  const Value is_odd = combine(bit_and, combine(shift_right, product, shift), 1);
  const Value steps = combine(shift_right, product + under_half + is_odd, shift);
  return {foveal::cast(clip(steps + levels.zero, levels.low, levels.high), levels.dtype)};
}

Value rescale(Value sums, Value scales, const Levels& levels) {
  require(sums.dtype() == DType::i32 && scales.dtype() == DType::f32,
          "expected int32 sums and float32 scales, got {} and {}", sums.type(), scales.type());
  const std::array operands{sums, scales};
  return call(std::make_shared<Rescale>(levels), operands, {{levels.dtype, sums.shape()}}).front();
}

}  // namespace foveal::ops
