#pragma once

#include "ops/arithmetic.h"

/// Pointwise operators that take more than one primitive. Operands broadcast.
namespace foveal::ops {

/// `x` in the type that arithmetic on it runs in. A formula of several steps widens a narrow float
/// first and casts its result back, so that it rounds only once.
inline Value widen(Value x) { return cast(x, info(x.dtype()).compute); }
/// `x` as floats that hold it: integers become float64.
inline Value widen_to_float(Value x) {
  return is_float(x.dtype()) ? widen(x) : cast(x, DType::f64);
}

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
