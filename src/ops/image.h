#pragma once

#include "ir/primitives.h"

/// Operators on images. Integer pixels are rounded and saturate, as in OpenCV.
namespace foveal::ops {

/// An image [H, W] or [H, W, C] as the latter.
Value with_channels(Value image);

/// Clockwise, on [H, W, ...].
Value rotate(Value image, int quarter_turns);
/// Takes pixels along one axis, and gives the int64 places of the first smallest and largest.
struct ExtremePlaces final : Composite {
  std::string_view name() const override { return "extreme places"; }
  Fingerprint settings() const override { return 0; }
  std::vector<Value> decompose(std::span<const Value> operands) const override;
};
Value extreme_places(Value pixels);

/// Whether each pixel is above `level`, which its type need not hold.
Value exceeds(Value image, double level);

/// Takes a uint8 image [H, W, C], its alpha [H, W, 1], and an image behind it unless that is black.
struct AlphaBlend final : Composite {
  std::string_view name() const override { return "alpha blend"; }
  Fingerprint settings() const override { return 0; }
  std::vector<Value> decompose(std::span<const Value> operands) const override;
};
/// For uint8, with an alpha for each pixel. `back` broadcasts, and is black if it is left out.
Value alpha_blend(Value front, Value alpha, Value back);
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
