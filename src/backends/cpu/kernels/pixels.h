#pragma once

#include <array>
#include <cstddef>

#include "core/thread_pool.h"
#include "ops/image_recipe.h"

/// From the bytes of a frame to rows of a model's input.
namespace foveal::cpu {

/// Up to this many taps each way, a vector of results picks its own pixels. With more, whole rows
/// are blended first.
inline constexpr int64_t most_picked_taps = 4;
/// The memory that picking takes, for each tap of each pixel of a line.
inline constexpr int64_t picker_pixel_bytes = 48;
/// The arrays here go on for this many more elements, which kernels may read and overwrite.
inline constexpr int64_t pixel_slack = 16;

/// The source pixels that each pixel of the picture draws on along one axis: `taps` of them from
/// its `firsts` on, or up to `last`.
struct PixelTaps {
  int64_t taps;
  int32_t last;
  const int32_t* firsts;
  const float* weights;
  /// Weights lie tap by tap across a picture that is picked, and otherwise pixel by pixel.
  int64_t tap_stride;
  int64_t pixel_stride;
};

struct FrameSampling {
  const ops::PixelLayout* layout;
  std::array<const uint8_t*, 3> planes;
  std::array<int64_t, 3> strides;
  int64_t width;

  const ops::ImageRecipe* recipe;
  bool converts;  ///< The recipe's colour matrix changes something.
  bool picks;
  PixelTaps down, across;

  // Working memory.
  std::byte* pickers;
  /// Three for each of `most_picked_taps` and six more, as long as a line. Or, if it does not pick,
  /// three that are as long as the source's and the taps across together.
  float* rows;
  int64_t row_stride;

  // Set by `aim_sampling`.
  Range pixels;
  bool enlarges;
  std::array<int64_t, most_picked_taps> kept;  ///< The source rows that `rows` hold.
};

/// Chooses the pixels of each line that are sampled from now on. They start at a multiple of
/// `pixel_slack`.
void aim_sampling(FrameSampling& frame, Range pixels);
/// One line of the picture, as it lies before any turn, as three rows of `result`. The first of
/// them hold the channels. If it picks, it writes no slack.
void sample_line(FrameSampling& frame, int64_t line, float* result, int64_t channel_stride);

void fill_pixels(float number, int64_t count, float* result);
/// Three rows of `count` floats become one.
void interleave_channels(const float* rows, int64_t channel_stride, int64_t count, float* result);
/// As float32, or rounded and saturated as uint8 or int8. It writes no slack.
void store_pixels(const float* numbers, int64_t count, DType dtype, std::byte* result);

}  // namespace foveal::cpu
