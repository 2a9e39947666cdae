#pragma once

#include <array>
#include <cstddef>

#include "core/thread_pool.h"
#include "ops/image_recipe.h"

/// From the bytes of a frame to rows of a model's input.
namespace foveal::cpu {

/// Up to this many taps across, a vector of results fetches its own pixels. With more, whole rows
/// are blended first.
inline constexpr int64_t most_fetched_taps = 4;
/// The arrays here go on for this many more elements, which kernels may read and overwrite.
inline constexpr int64_t pixel_slack = 16;

/// The source pixels that each pixel of the picture draws on along one axis: `taps` of them from
/// its `firsts` on, or up to `last`.
struct PixelTaps {
  int64_t taps;
  int32_t last;
  const int32_t* firsts;
  const float* weights;
  /// Weights lie tap by tap, this far apart, if a vector fetches its pixels; else pixel by pixel.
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
  int channels;
  PixelTaps down, across;
  /// Three rows of floats, each as long as the source's and the taps across together.
  float* blended;
  int64_t blended_stride;
};

/// Some `pixels` of one `line` of the picture, as it lies before any turn. Each channel gets a row
/// of `result`.
void sample_line(const FrameSampling& frame, int64_t line, Range pixels, float* result,
                 int64_t channel_stride);

/// Three rows of `count` floats become one.
void interleave_channels(const float* rows, int64_t channel_stride, int64_t count, float* result);
/// As float32, or rounded and saturated as uint8 or int8. It writes no slack.
void store_pixels(const float* numbers, int64_t count, DType dtype, std::byte* result);

}  // namespace foveal::cpu
