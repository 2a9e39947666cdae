#pragma once

#include "ops/preprocess_options.h"

namespace foveal::ops {

/// So that float32 can tell places within a pixel apart.
inline constexpr int64_t longest_image_side = 1 << 21;

/// What is done to one image of a batch. A plan reads it as a row of floats, so that it may change
/// from run to run.
struct ImageRecipe {
  /// One axis of the source, on which pixel k reaches from k to k + 1.
  struct Axis {
    /// The result's pixels from `first` to `end - 1` show the picture; the others are padding.
    float first, end;
    /// Pixel `first + j` has its centre at `origin + step * (j + 0.5)`.
    float origin, step;
    /// Only the source's pixels from `low` to `high - 1` take part.
    float low, high;
  };
  /// As in `ColorMatrix`.
  using Matrix = std::array<std::array<float, 4>, 3>;

  Axis down, across;
  float is_turned;  ///< 1 if the result's rows follow one another across the source.
  float padding;    ///< A `PaddingKind`.

  // Before resampling, the first component is raised to `black`, and `color` gives RGB. That is
  // clamped to 0..255 both before and after resampling.
  float black;
  Matrix color;
  Matrix mix;  ///< From RGB to the result's numbers.
  std::array<float, 3> fill;

  /// Where a point of the result lies in the source, as x and y.
  std::array<double, 2> to_source(double x, double y) const;
};
inline constexpr int64_t recipe_floats = sizeof(ImageRecipe) / sizeof(float);

ImageSize result_size(const PreprocessOptions& options, ImageSize source);
ImageRecipe recipe_for(const PreprocessOptions& options, ImageSize source);

}  // namespace foveal::ops
