#include "ops/elementwise.h"

#include <algorithm>
#include <functional>
#include <limits>
#include <numbers>
#include "ops/casts.h"

namespace foveal::ops {
namespace {

constexpr double infinity = std::numeric_limits<double>::infinity();

/// Whether truncating division, which left `remainder`, rounded up.
Value rounded_up(Value remainder, Value divisor) {
  return ((remainder < 0) & (divisor > 0)) | ((remainder > 0) & (divisor < 0));
}

}  // namespace

std::optional<DType> common_dtype(DType a, DType b) {
  if (a == b) return a;
  if (size_of(a) > size_of(b)) std::swap(a, b);
  if (!is_float(b) || (!is_float(a) && a != DType::u8)) return {};
  return size_of(a) < size_of(b) ? b : DType::f32;
}

Value from_floats(Value x, DType dtype) {
  return is_float(dtype) ? cast(x, dtype) : saturating_cast(round(x), dtype);
}

Value affine(Value x, double scale, double shift) {
  if (scale != 1) x = x * scale;
  return shift != 0 ? x + shift : x;
}

Value fold(ScalarFn fn, std::span<const Value> operands) {
  require(!operands.empty(), "expected at least one input");
  Value result = widen(operands.front());
  for (const Value next : operands.subspan(1)) result = pointwise(fn, result, widen(next));
  return result;
}

Value saturating_add(Value a, Value b) { return a + minimum(b, bitwise_not(a)); }
Value saturating_sub(Value a, Value b) { return a - minimum(a, b); }

Value abs_diff(Value a, Value b) {
  if (is_float(a.dtype())) return cast(abs(widen(a) - widen(b)), a.dtype());
  const Value distance = maximum(a, b) - minimum(a, b);
  if (!is_signed_int(a.dtype())) return distance;
  return where(distance < 0, highest_value(a.dtype()), distance);
}

Value round_away_from_zero(Value x) {
  const Value wide = widen(x);
  const Value even = round(wide);
  const Value outwards = where(wide < 0, wide - 0.5, wide + 0.5);
  return cast(where(equal(abs(wide - even), 0.5), outwards, even), x.dtype());
}

Value pow(Value base, Value exponent) {
  // The squares and cubes in normalisations and GELU.
  if (const std::optional<double> power = exponent.literal(); power == 2 || power == 3) {
    const Value x = broadcast(widen(base), broadcast_shapes(base.shape(), exponent.shape()));
    return cast(power == 2 ? x * x : x * x * x, base.dtype());
  }
  DType common = info(base.dtype()).compute;
  if (!is_float(common) && exponent.dtype() != common) {
    common = is_float(exponent.dtype()) ? DType::f64 : DType::i64;
  }
  const Value x = cast(base, common);
  return cast(pointwise(ScalarFn::pow, x, cast(exponent, common)), base.dtype());
}

Value mod(Value a, Value b) {
  const Value remainder = pointwise(ScalarFn::rem, a, b);
  const Value result = where(rounded_up(remainder, b), remainder + b, remainder);
  if (!is_float(a.dtype())) return result;
  return where(equal(result, 0), where(b < 0, scalar_like(b, -0.0), 0), result);
}

Value floor_div(Value a, Value b) {
  if (is_float(a.dtype())) return cast(floor(widen(a) / widen(b)), a.dtype());
  return a / b - cast(rounded_up(pointwise(ScalarFn::rem, a, b), b), a.dtype());
}

Value log_add_exp(Value a, Value b) {
  // The difference of equal infinities is NaN.
  return where(equal(a, b), a + std::numbers::ln2,
               maximum(a, b) + pointwise(ScalarFn::log1p, exp(-abs(a - b))));
}

Value is_nan(Value x) { return logical_not(equal(x, x)); }

Value is_finite(Value x) { return abs(widen_to_float(x)) < infinity; }

Value is_infinite(Value x, bool negative, bool positive) {
  const Value wide = widen_to_float(x);
  if (negative && positive) return equal(abs(wide), infinity);
  if (!negative && !positive) return wide > infinity;
  return equal(wide, positive ? infinity : -infinity);
}

Value bitwise_not(Value x) {
  if (x.dtype() == DType::boolean) return logical_not(x);
  return x ^ cast(x.program().constant(Tensor::scalar(-1, DType::i64)), x.dtype());
}

Value equal_elements(Value a, Value b) {
  if (a.dtype() != DType::string || b.dtype() != DType::string) return equal(a, b);
  const Shape shape = broadcast_shapes(a.shape(), b.shape());
  const Tensor left = broadcast(a, shape).fetch();
  const Tensor right = broadcast(b, shape).fetch();
  const Tensor result({DType::boolean, shape});
  std::ranges::transform(left.elements<std::string_view>(), right.elements<std::string_view>(),
                         result.elements<bool>().begin(), std::equal_to());
  return a.program().constant(result);
}

}  // namespace foveal::ops
