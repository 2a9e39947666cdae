#include "core/small_float.h"

#include <algorithm>
#include <cmath>
#include <limits>

namespace foveal {

SmallFloat::SmallFloat(DType dtype) : format_(format_of(dtype)) {}

SmallFloat::Format SmallFloat::format_of(DType dtype) {
  switch (dtype) {
    case DType::f16: return {5, 10, 15, Specials::ieee};
    case DType::bf16: return {8, 7, 127, Specials::ieee};
    case DType::f8e4m3fn: return {4, 3, 7, Specials::top_code_nan};
    case DType::f8e4m3fnuz: return {4, 3, 8, Specials::negative_zero_nan};
    case DType::f8e5m2: return {5, 2, 15, Specials::ieee};
    case DType::f8e5m2fnuz: return {5, 2, 16, Specials::negative_zero_nan};
    case DType::f8e8m0: return {8, 0, 127, Specials::exponent_only};
    case DType::f6e2m3: return {2, 3, 1, Specials::none};
    case DType::f6e3m2: return {3, 2, 3, Specials::none};
    case DType::f4e2m1: return {2, 1, 1, Specials::none};
    default: fail("{} is not a small floating-point type", dtype);
  }
}

uint32_t SmallFloat::highest_code() const {
  const uint32_t top = sign_bit() - 1;
  switch (format_.specials) {
    case Specials::ieee: return top - (1U << format_.mantissa_bits);
    case Specials::top_code_nan:
    case Specials::exponent_only: return top - 1;
    default: return top;
  }
}

uint32_t SmallFloat::nan_code(uint32_t sign) const {
  switch (format_.specials) {
    case Specials::ieee: return sign | (highest_code() + 1) | (1U << (format_.mantissa_bits - 1));
    case Specials::top_code_nan: return sign | (sign_bit() - 1);
    case Specials::exponent_only: return sign_bit() - 1;
    case Specials::negative_zero_nan: return sign_bit();
    default: return sign ^ sign_bit();  // A zero, as in ml_dtypes.
  }
}

double SmallFloat::decode(uint32_t code) const {
  constexpr double nan = std::numeric_limits<double>::quiet_NaN();
  const uint32_t magnitude = code & (sign_bit() - 1);
  const double sign = (code & sign_bit()) != 0 ? -1 : 1;
  if (format_.specials == Specials::negative_zero_nan && code == sign_bit()) return nan;
  if (magnitude > highest_code()) {
    const bool infinite = format_.specials == Specials::ieee && magnitude == highest_code() + 1;
    return std::copysign(infinite ? std::numeric_limits<double>::infinity() : nan, sign);
  }
  const auto exponent = static_cast<int>(magnitude >> format_.mantissa_bits);
  if (format_.specials == Specials::exponent_only) return std::ldexp(1.0, exponent - format_.bias);
  const uint32_t one = 1U << format_.mantissa_bits;
  const uint32_t mantissa = (magnitude & (one - 1)) | (exponent > 0 ? one : 0);
  return sign * std::ldexp(mantissa, std::max(exponent, 1) - format_.bias - format_.mantissa_bits);
}

uint32_t SmallFloat::encode(double value) const {
  const uint32_t sign = std::signbit(value) ? sign_bit() : 0;
  const bool exponent_only = format_.specials == Specials::exponent_only;
  if (std::isnan(value) || (exponent_only && value <= 0)) return nan_code(sign);

  const double magnitude = std::min(std::abs(value), std::numeric_limits<double>::max());
  const int exponent = std::max(std::ilogb(magnitude), (exponent_only ? 0 : 1) - format_.bias);
  const auto steps =
      static_cast<int64_t>(std::nearbyint(std::ldexp(magnitude, format_.mantissa_bits - exponent)));
  // The leading one, and any carry from rounding, spill from `steps` into the exponent field.
  const int64_t field = exponent + format_.bias - 1;
  const auto code =
      static_cast<uint32_t>(std::max<int64_t>(field * (1 << format_.mantissa_bits) + steps, 0));

  if (code > highest_code()) {
    if (format_.specials == Specials::ieee) return sign | (highest_code() + 1);
    return format_.specials == Specials::none ? sign | highest_code() : nan_code(sign);
  }
  return code == 0 && format_.specials == Specials::negative_zero_nan ? 0 : sign | code;
}

}  // namespace foveal
