#pragma once

#include "backends/cpu/kernels/integer_multiply.h"
#include "backends/cpu/kernels/window.h"

/// Windows over 8-bit images that keep each channel to itself.
namespace foveal::cpu {

struct ByteWindow {
  WindowAxis vertical;
  WindowAxis horizontal;
  Image<const uint8_t> input;
  bool is_signed;
  Pixels<std::byte> output;  ///< Of the whole image; the stride is in bytes.
  int64_t out_width;
  Range rows;  ///< Of the output.
};

/// The units of a word are the same channel in neighbouring window rows. The weights are the sum of
/// each channel's, and then [vector of channels, group of rows, window column, lane].
struct DepthwiseFormat {
  int64_t rows;
  int64_t columns;
  int64_t channels;
  int64_t unit_bytes;
  int64_t lanes = target().dot_lanes();

  int64_t row_groups() const { return ceil_div(rows, 4 / unit_bytes); }
  int64_t padded_channels() const { return round_up(channels, lanes); }
  /// In words.
  int64_t size() const { return padded_channels() * (1 + row_groups() * columns); }
};

struct IntegerDepthwise {
  ByteWindow window;  ///< Over a dense input.
  int32_t zero;       ///< Of the input, made unsigned.
  DepthwiseFormat format;
  const int32_t* weights;
  IntegerEpilogue epilogue;
};

void convolve_bytes(const IntegerDepthwise& job, std::byte* scratch);
int64_t convolve_bytes_scratch(const DepthwiseFormat& format, const WindowAxis& horizontal);

inline constexpr int64_t least_pooled_channels = 16;
void max_pool_bytes(const ByteWindow& window);

}  // namespace foveal::cpu
