#pragma once

#include "ops/fixed_point.h"

/// The integer arithmetic of TFLite's reference kernels, to the bit.
namespace foveal::ops {

/// The real number mantissa * 2^(exponent - 31).
struct Multiplier {
  int32_t mantissa;
  int32_t exponent;  ///< From -31 to 30.

  static Multiplier of(double real);
};

enum class TfliteRounding : uint8_t {
  /// The product is rounded, ties upwards, as if the exponent were max(exponent, 0). What is left
  /// of the exponent is then a shift to the right, with ties away from zero.
  twice,
  /// The exact product is rounded, with ties away from zero. Fully connected layers do this.
  once,
};

/// Its operands are the sums, the mantissas and the exponents, all int32. The last two are
/// constants: scalars, or vectors along the last axis.
struct TfliteRescale final : Composite {
  TfliteRescale(const Levels& levels, TfliteRounding rounding)
      : levels(levels), rounding(rounding) {}
  std::string_view name() const override { return "tflite rescale"; }
  Fingerprint settings() const override {
    return fingerprint_of(levels.dtype, levels.zero, levels.low, levels.high, rounding);
  }
  std::vector<Value> decompose(std::span<const Value> operands) const override;

  Levels levels;
  TfliteRounding rounding;
};
/// clip(rounded(sums * multipliers) + zero, low, high), with one multiplier for all `sums` or one
/// for each index of their last axis. The sums are int32, or the int64 of 16-bit layers.
Value tflite_rescale(Value sums, std::span<const Multiplier> multipliers, const Levels& levels,
                     TfliteRounding rounding = TfliteRounding::twice);

/// The int32 x * 2^`headroom` * `multiplier`, rounded twice, for a multiplier below 1 and an `x` of
/// at most 16 bits and 2^(30 - headroom).
Value tflite_scale_down(Value x, int headroom, Multiplier multiplier);

/// Along the last axis of 8-bit `x`, each of whose steps is worth `scale`. The result spreads 0 to
/// 1 over all that `dtype`, of 8 or 16 bits, holds.
Value tflite_softmax(Value x, double scale, DType dtype);

}  // namespace foveal::ops
