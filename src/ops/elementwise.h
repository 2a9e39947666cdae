#pragma once

#include "ops/arithmetic.h"

/// Pointwise operators that take more than one primitive. Operands broadcast.
namespace foveal::ops {

/// `x` as floats that hold it: integers become float64.
inline Value widen_to_float(Value x) {
  return is_float(x.dtype()) ? widen(x) : cast(x, DType::f64);
}

/// The type that a mixture of `a` and `b` gives: the wider of two floats, or the float beside an
/// image's uint8. Nothing for any other mixture.
std::optional<DType> common_dtype(DType a, DType b);
/// `x` as floats for a formula with fractions: float32 where that holds it, and else float64.
inline Value to_floats(Value x) {
  return size_of(x.dtype()) <= 2 ? cast(x, DType::f32) : widen_to_float(x);
}
/// The floats `x` as `dtype`. Integers are rounded, with ties to even, and saturate.
Value from_floats(Value x, DType dtype);

/// scale * x + shift, with no arithmetic for a scale of 1 or a shift of 0.
Value affine(Value x, double scale, double shift = 0);
/// Combines `operands` from left to right, in the type that arithmetic on them runs in.
Value fold(ScalarFn fn, std::span<const Value> operands);
/// For unsigned integers.
Value saturating_add(Value a, Value b);
Value saturating_sub(Value a, Value b);
Value abs_diff(Value a, Value b);
Value round_away_from_zero(Value x);

/// The exponent may have any numeric type; the result has that of the base.
Value pow(Value base, Value exponent);
/// The remainder with the sign of the divisor.
Value mod(Value a, Value b);
Value floor_div(Value a, Value b);
/// ln(e^a + e^b), without overflow.
Value log_add_exp(Value a, Value b);

Value is_nan(Value x);
Value is_finite(Value x);
Value is_infinite(Value x, bool negative, bool positive);
Value bitwise_not(Value x);
/// As `equal`, and also for strings.
Value equal_elements(Value a, Value b);

}  // namespace foveal::ops
