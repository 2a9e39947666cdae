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
  /// There is one channel, whose factors are below 1, and the components share their pixels.
  bool is_within_pixels = false;
};
void mix_colors(const ColorMix& mix, const std::array<ComponentRow, 3>& components, uint8_t* result,
                int64_t pixels);

/// From luma and two chromas that two pixels share, to three channels. The first channel takes no
/// second chroma, and the last no first.
struct YuvMix {
  int16_t black;
  int16_t luma;                   ///< In units of 2^-14.
  std::array<int16_t, 4> chroma;  ///< In units of 2^-13, in the order of the channels.
  int16_t bias;                   ///< In units of 2^-6, at a chroma of 128.
};
/// The luma has a pitch of 1.
void mix_yuv(const YuvMix& mix, const std::array<ComponentRow, 3>& components, uint8_t* result,
             int64_t pixels);

/// Channel i of the result is channel `sources[i]` of the input, or 255 if that is negative.
void reorder_channels(std::span<const int> sources, const uint8_t* input, int64_t input_channels,
                      uint8_t* result, int64_t pixels);

/// (front * alpha + back * (255 - alpha)) / 255, rounded. `back` may be null, for black.
void blend_bytes(const uint8_t* front, const uint8_t* alpha, const uint8_t* back, int64_t channels,
                 uint8_t* result, int64_t pixels);

/// A number of channels must divide it.
inline constexpr int64_t byte_sum_period = 48;
/// Adds byte i to `sums[i % byte_sum_period]`.
void sum_bytes(const uint8_t* bytes, int64_t count, uint64_t* sums);

/// Where the first smallest and the first largest are.
std::array<int64_t, 2> find_extreme_bytes(const uint8_t* bytes, int64_t count);

/// In a table of 256.
void look_up_bytes(const uint8_t* table, const uint8_t* indices, uint8_t* result, int64_t count);

}  // namespace foveal::cpu
