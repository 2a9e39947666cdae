#pragma once

#include <array>
#include <cstdint>
#include <span>

/// Kernels on one row of 8-bit pixels.
namespace foveal::cpu {

/// Pixel x has this component in byte `(x >> shift) * pitch`. The pitch is 1 to 4.
struct ComponentRow {
  const uint8_t* data;
  int64_t pitch;
  int shift;
};

struct ColorMix {
  /// For each channel of the result, the factors of the components and then a bias.
  std::array<std::array<float, 4>, 4> matrix;
  float least_first;  ///< Of the first component.
  int64_t channels;
};
void mix_colors(const ColorMix& mix, const std::array<ComponentRow, 3>& components, uint8_t* result,
                int64_t pixels);

/// Channel i of the result is channel `sources[i]` of the input, or 255 if that is negative.
void reorder_channels(std::span<const int> sources, const uint8_t* input, int64_t input_channels,
                      uint8_t* result, int64_t pixels);

/// (front * alpha + back * (255 - alpha)) / 255, rounded. `back` may be null, for black.
void blend_bytes(const uint8_t* front, const uint8_t* alpha, const uint8_t* back, int64_t channels,
                 uint8_t* result, int64_t pixels);

/// In a table of 256.
void look_up_bytes(const uint8_t* table, const uint8_t* indices, uint8_t* result, int64_t count);

}  // namespace foveal::cpu
