#pragma once

#include "ir/primitives.h"

/// Conversions beyond the `cast` primitive.
namespace foveal::ops {

/// Values past the finite range of `dtype` become its ends. NaN stays, if `dtype` has it.
Value saturating_cast(Value x, DType dtype);

/// Truncates floats to integers. A value that `dtype` does not hold fails the run.
Value checked_cast(Value x, DType dtype);

enum class PowerRounding : uint8_t { up, down, nearest };
/// The magnitude of `x` as a power of two, in float8_e8m0. Too large a one is the largest power if
/// `saturate`, and else NaN.
Value cast_to_power_of_two(Value x, PowerRounding rounding, bool saturate);

/// The shortest decimal text that gives each number back, or "NaN", "INF" or "-INF".
Value format_numbers(Value x);
/// Text that is not a number is an error.
Value parse_numbers(Value strings, DType dtype);

}  // namespace foveal::ops
