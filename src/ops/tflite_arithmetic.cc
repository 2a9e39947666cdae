#include "ops/tflite_arithmetic.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "ops/arithmetic.h"

namespace foveal::ops {
namespace {

Value shifted_left(const Term& x, const Term& bits) {
  return combine(ScalarFn::shift_left, x, bits);
}

Value shifted_right(const Term& x, const Term& bits) {
  return combine(ScalarFn::shift_right, x, bits);
}

/// x / 2^bits, with ties upwards.
Value shifted_half_up(Value x, const Term& bits) {
  const Value count = bits.beside(x);
  return shifted_right(x + shifted_right(shifted_left(1, count), 1), count);
}

/// x / 2^bits, with ties away from zero.
Value shifted_half_away(Value x, const Term& bits) {
  const Value count = bits.beside(x);
  const Value half = shifted_right(shifted_left(1, count), 1);
  const Value sign = shifted_right(x, info(x.dtype()).bits - 1);
  return shifted_right(x + half + maximum(sign, -half), count);
}

// Fractions are held in int64 with 31 bits after the point, unless a comment says otherwise.
constexpr int point = 31;

double fixed(double real, int bits = point) { return std::round(std::ldexp(real, bits)); }

Value fraction_product(const Term& a, const Term& b) { return shifted_half_up(a * b, point); }

/// e^x for x from -32 to 0, with 26 bits after the point: a Taylor series within the last quarter,
/// times a factor for each bit above that.
Value fixed_exp(Value x) {
  constexpr int bits = 26;
  const double quarter = fixed(0.25, bits);
  const Value rest = (x & (quarter - 1)) - quarter;
  const Value t = shifted_left(rest, point - bits) + fixed(0.125);
  const Value square = fraction_product(t, t);
  const Value highest =
      shifted_half_away(fraction_product(square, square), 2) + fraction_product(square, t);
  const Value terms = t + shifted_half_away(fraction_product(highest, fixed(1.0 / 3)) + square, 1);
  const double centre = fixed(std::exp(-0.125));
  Value result = centre + fraction_product(centre, terms);
  for (int power = -2; power < point - bits; ++power) {
    const Value is_set = ((rest - x) & fixed(1, bits + power)) > 0;
    result = where(is_set, fraction_product(result, fixed(std::exp(-std::exp2(power)))), result);
  }
  return where(equal(x, 0), INT32_MAX, result);
}

/// 1 / x for x from 1 to 2, by Newton's method with 29 bits after the point.
Value fixed_reciprocal(Value x) {
  constexpr int bits = 29;
  const Value half = shifted_right(x, 1);
  Value guess = fixed(48.0 / 17, bits) + fraction_product(half, fixed(-32.0 / 17, bits));
  for (int step = 0; step < 3; ++step) {
    guess = guess + fraction_product(guess, fixed(1, bits) - fraction_product(half, guess)) * 4;
  }
  return minimum(guess * 2, INT32_MAX);
}

}  // namespace

Multiplier Multiplier::of(double real) {
  require(std::isfinite(real), "expected a finite ratio of scales, got {}", real);
  int exponent = 0;
  int64_t mantissa = std::llround(std::ldexp(std::frexp(real, &exponent), point));
  if (mantissa > INT32_MAX) {
    mantissa /= 2;
    ++exponent;
  }
  if (exponent < -point) return {0, 0};
  return {static_cast<int32_t>(mantissa), std::min(exponent, point - 1)};
}

std::vector<Value> TfliteRescale::decompose(std::span<const Value> operands) const {
  const Value product = cast(operands[0], DType::i64) * cast(operands[1], DType::i64);
  const Value exponent = cast(operands[2], DType::i64);
  if (rounding == TfliteRounding::once) {
    return {onto_levels(shifted_half_away(product, point - exponent), levels)};
  }
  const Value high = shifted_half_up(product, point - maximum(exponent, 0));
  return {onto_levels(shifted_half_away(high, maximum(-exponent, 0)), levels)};
}

Value tflite_rescale(Value sums, std::span<const Multiplier> multipliers, const Levels& levels,
                     TfliteRounding rounding) {
  const Shape shape = multipliers.size() == 1 ? Shape() : Shape{sums.dim(-1)};
  const auto constant = [&](int32_t Multiplier::* part) {
    std::vector<int32_t> parts;
    for (const Multiplier& multiplier : multipliers) parts.push_back(multiplier.*part);
    return sums.program().constant(Tensor::of(shape, parts));
  };
  const std::array operands{sums, constant(&Multiplier::mantissa), constant(&Multiplier::exponent)};
  if (sums.dtype() == DType::i32) {
    return call(std::make_shared<TfliteRescale>(levels, rounding), operands,
                {{levels.dtype, sums.shape()}})
        .front();
  }
  require(sums.dtype() == DType::i64, "expected sums of int32 or int64, got {}", sums.type());
  // Sums of up to 48 bits leave room for only half of the mantissa at a time.
  const Value mantissa = cast(operands[1], DType::i64);
  const Value shift = maximum(15 - cast(operands[2], DType::i64), 0);
  if (rounding == TfliteRounding::once) {
    const Value low = shifted_right(sums * (mantissa & 0xffff), 16);
    return onto_levels(shifted_half_away(sums * shifted_right(mantissa, 16) + low, shift), levels);
  }
  const Value short_mantissa = minimum(shifted_half_up(mantissa, 16), INT16_MAX);
  return onto_levels(shifted_half_up(sums * short_mantissa, shift), levels);
}

Value tflite_scale_down(Value x, int headroom, Multiplier multiplier) {
  // The mantissa is split where the product is rounded. With enough headroom, int32 then does.
  if (headroom < 15) x = cast(x, DType::i64);
  const int bits = point - headroom;
  const int32_t low = multiplier.mantissa & (INT32_MAX >> headroom);
  Value product = x * (multiplier.mantissa >> bits);
  if (low != 0) product = product + shifted_half_up(x * low, bits);
  if (multiplier.exponent != 0) product = shifted_half_away(product, -multiplier.exponent);
  return cast(product, DType::i32);
}

Value tflite_softmax(Value x, double scale, DType dtype) {
  constexpr int exponent_bits = 26;
  constexpr int sum_bits = 19;
  Program& program = x.program();
  // What an element adds depends only on how far it lies below the largest.
  const Multiplier step = Multiplier::of(std::clamp(std::ldexp(scale, exponent_bits), 1.0, 1e9));
  const Value drop = shifted_left(iota(program, 256), step.exponent);
  const Value table =
      where(drop <= fixed(31, exponent_bits),
            fixed_exp(fraction_product(-minimum(drop, INT32_MAX), step.mantissa)), 0);
  const Value below = cast(reduce(ScalarFn::max, x, {-1}), DType::i32) - cast(x, DType::i32);
  const Value powers = cast(gather(cast(table, DType::i32), below, 0), DType::i64);
  const Value sum = reduce(ScalarFn::add, shifted_half_up(powers, point - sum_bits), {-1});

  // The sum is 2^doublings times a number from 1 to 2.
  Value doublings = scalar_like(sum, 0);
  for (int power = 1; int64_t{1} << power <= x.dim(-1); ++power) {
    doublings = doublings + cast(sum >= fixed(1, sum_bits + power), DType::i64);
  }
  const Value inverse =
      fixed_reciprocal(shifted_right(shifted_left(sum, point - sum_bits), doublings));
  const Value shares =
      shifted_half_up(fraction_product(powers, inverse), doublings + (point - info(dtype).bits));
  return onto_levels(shares, Levels::of(dtype, static_cast<int32_t>(lowest_value(dtype))));
}

}  // namespace foveal::ops
