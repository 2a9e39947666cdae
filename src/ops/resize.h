#pragma once

#include <span>

#include "ir/primitives.h"

namespace foveal::ops {

/// `area` is the mean of what a pixel covers, whatever the alignment.
enum class Interpolation : uint8_t { nearest, linear, cubic, area };

/// Where in the input an output element lies. These are ONNX's coordinate transformations.
enum class Alignment : uint8_t {
  half_pixel,
  half_pixel_symmetric,
  pytorch_half_pixel,
  align_corners,
  asymmetric,
  tf_half_pixel_for_nn,
  tf_crop_and_resize,
};

enum class NearestRounding : uint8_t {
  half_down,
  half_up,
  floor,
  ceil,
  floor_unless_shrinking,
  opencv_floor,  ///< Of an asymmetric place, with the rounding errors that OpenCV makes.
};

struct ResizeOptions {
  Interpolation interpolation = Interpolation::nearest;
  Alignment alignment = Alignment::half_pixel;
  NearestRounding rounding = NearestRounding::half_down;
  double cubic_coefficient = -0.75;
  /// Widens the filter when shrinking.
  bool antialias = false;
  /// Taps beyond the edge have no weight, where they otherwise repeat the edge.
  bool exclude_outside = false;
  /// For the part of a crop that lies outside the input.
  double fill = 0;
};

struct ResizeAxis {
  int64_t axis = 0;
  int64_t extent = 0;
  /// Output elements for each input element; left out, the exact ratio of the extents.
  std::optional<double> scale;
  /// The crop, as fractions of the axis.
  double begin = 0;
  double end = 1;
  /// With `scale`, the result may be a part of the resized axis, which starts here.
  int64_t first = 0;
};

/// The whole part of `length`, which must be one that an axis can have.
int64_t resized_extent(double length);

/// All but `stretch` keep the ratios of the extents, and fit inside or around the sizes.
enum class Aspect : uint8_t { stretch, inside, around };
std::vector<ResizeAxis> sized_axes(Value x, const Dims& axes, const Shape& sizes, Aspect aspect);

/// Integers are interpolated as floats, and rounded.
Value resize(Value x, std::span<const ResizeAxis> axes, const ResizeOptions& options);

}  // namespace foveal::ops
