#pragma once

#include "ir/primitives.h"

/// Operators on images. Integer pixels are rounded and saturate, as in OpenCV.
namespace foveal::ops {

/// Clockwise, on [H, W, ...].
Value rotate(Value image, int quarter_turns);
/// Combines by `fn` the pixels from `before` ahead of each one to `after` past it, on both of the
/// first two axes. Only pixels within the image take part.
Value morphology(ScalarFn fn, Value image, int64_t before, int64_t after);
/// Whether each pixel is above `level`, which its type need not hold.
Value exceeds(Value image, double level);

/// For uint8; `alpha` broadcasts.
Value premultiply_alpha(Value image, Value alpha);
/// `back` where `share` is 0 and `front` where it is `whole`, in the type of `front`.
Value blend(Value front, Value back, Value share, double whole);

struct CropGrid {
  int64_t height;
  int64_t width;
  bool is_nearest;
  double fill;  ///< For points outside the image.
};
/// Floats [R, height, width, C] from [N, H, W, C]. Each of the `boxes` [R, 4] is (y1, x1, y2, x2)
/// as fractions of the image that `images` [R] names, and has a point of the grid on each corner.
Value crop_and_resize(Value x, Value boxes, Value images, const CropGrid& grid);
/// [N, positions..., taps * C] from [N, H, W, C], with zeros as the padding.
Value image_patches(Value x, const Window& window);

}  // namespace foveal::ops
