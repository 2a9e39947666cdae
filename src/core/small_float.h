#pragma once

#include <cstdint>

#include "core/dtype.h"

namespace foveal {

/// The encoding of a floating-point type of 16 bits or fewer.
class SmallFloat {
 public:
  explicit SmallFloat(DType dtype);

  double decode(uint32_t code) const;
  /// Rounds to nearest, ties to even. Overflow gives infinity, else NaN, else the largest value:
  /// the first of these that the type has.
  uint32_t encode(double value) const;
  double highest() const { return decode(highest_code()); }

 private:
  enum class Specials : uint8_t {
    ieee,               ///< The top exponent holds infinity and NaN.
    top_code_nan,       ///< No infinity.
    negative_zero_nan,  ///< No infinity and one zero.
    none,
    exponent_only,  ///< No sign and no zero; the top code is NaN.
  };
  struct Format {
    int exponent_bits;
    int mantissa_bits;
    int bias;
    Specials specials;
  };

  static Format format_of(DType dtype);
  uint32_t sign_bit() const { return 1U << (format_.exponent_bits + format_.mantissa_bits); }
  uint32_t highest_code() const;
  uint32_t nan_code(uint32_t sign) const;

  Format format_;
};

}  // namespace foveal
