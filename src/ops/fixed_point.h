#pragma once

#include "ir/primitives.h"

/// Quantized arithmetic that a back end can do without floating point, to the same bits.
namespace foveal::ops {

/// The integers that stand for the real numbers of a tensor.
struct Levels {
  DType dtype = DType::u8;
  int32_t zero = 0;  ///< The one that stands for 0.
  int32_t low = 0;
  int32_t high = UINT8_MAX;

  /// All that an 8- or 16-bit type holds.
  static Levels of(DType dtype, int32_t zero);
};

/// The levels that lie whole `steps` from zero, saturated.
Value onto_levels(Value steps, const Levels& levels);
/// `x`, which is in the type of `levels`, within them.
Value within_levels(Value x, const Levels& levels);

struct Rescale final : Composite {
  explicit Rescale(const Levels& levels) : levels(levels) {}
  std::string_view name() const override { return "rescale"; }
  Fingerprint settings() const override {
    return fingerprint_of(levels.dtype, levels.zero, levels.low, levels.high);
  }
  std::vector<Value> decompose(std::span<const Value> operands) const override;

  Levels levels;
};
/// clip(round(float32(sums) * scales) + zero, low, high), for int32 `sums` and float32 `scales`
/// that broadcast and are smaller than 2^23. Each of the three roundings has its ties go to even,
/// as in ONNX Runtime. Only a product within 2^-15 of a tie can come out other than if it were
/// exact.
Value rescale(Value sums, Value scales, const Levels& levels);

}  // namespace foveal::ops
