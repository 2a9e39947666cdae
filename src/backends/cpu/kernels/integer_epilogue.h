#pragma once

#include <optional>

#include "backends/cpu/kernels/epilogue.h"
#include "ops/tflite_arithmetic.h"

namespace foveal::cpu {

/// rescale((a - a_zero) * a_weight + (b - b_zero) * b_weight, scale), for bytes a and b. The
/// weights are whole numbers up to 2^15, so the sum is exact in float32.
struct ByteSum {
  ops::Levels a;
  ops::Levels b;
  float a_weight;
  float b_weight;
  float scale;
  ops::Levels result;
};

/// What becomes of a kernel's int32 sums before they leave the cache.
struct IntegerEpilogue {
  DType dtype = DType::i32;       ///< Of the result.
  const int32_t* bias = nullptr;  ///< For each channel. Kernels start their sums from it.
  const float* scales = nullptr;  ///< For each channel, unless the result is int32.

  /// With this, TFLite's mantissas and exponents stand in for the scales. They multiply by less
  /// than 1, and by less than a half if they round once.
  std::optional<ops::TfliteRounding> rounding;
  const int32_t* mantissas = nullptr;
  const int32_t* exponents = nullptr;

  Epilogue of_floats;  ///< For a float32 result, after the scales.

  ops::Levels levels{};        ///< For 8 bits.
  std::optional<ByteSum> sum;  ///< Of those bytes and the addend.
  const uint8_t* addend = nullptr;
  int64_t addend_stride = 0;

  /// Kernels do this much while the sums are in registers.
  bool is_plain_rescaling() const { return size_of(dtype) == 1 && !sum && !rounding; }

  /// For an output that starts at this pixel and channel.
  IntegerEpilogue from(int64_t pixel, int64_t channel) const {
    IntegerEpilogue moved = *this;
    if (bias != nullptr) moved.bias += channel;
    if (scales != nullptr) moved.scales += channel;
    if (rounding) {
      moved.mantissas += channel;
      moved.exponents += channel;
    }
    if (addend != nullptr) moved.addend += pixel * addend_stride + channel;
    moved.of_floats = of_floats.from(pixel, channel);
    return moved;
  }
};

/// Applies all of the epilogue but its bias. The stride of `output` is in bytes.
void finish_sums(const IntegerEpilogue& epilogue, Pixels<const int32_t> sums, int64_t pixels,
                 int64_t channels, Pixels<std::byte> output);

void add_bytes(const ByteSum& sum, Pixels<const uint8_t> a, Pixels<const uint8_t> b, int64_t pixels,
               int64_t channels, Pixels<uint8_t> output);

/// Takes bytes between signed and unsigned if it `flips`, and widens them to `unit_bytes`.
void to_units(const uint8_t* bytes, int64_t count, bool flips, int64_t unit_bytes,
              std::byte* units);

}  // namespace foveal::cpu
