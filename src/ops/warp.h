#pragma once

#include "ir/primitives.h"

namespace foveal::ops {

struct WarpOptions {
  int64_t height = 0;
  int64_t width = 0;
  bool has_perspective = false;
  bool is_nearest = false;
  bool repeats_edge = false;  ///< Otherwise the image is surrounded by `fill`.
  double fill = 0;
};

/// Takes an image [H, W, C], and the 9 floats of the matrix from the result to the image.
struct Warp final : Composite {
  explicit Warp(const WarpOptions& options) : options(options) {}
  std::string_view name() const override { return "warp"; }
  Fingerprint settings() const override {
    return fingerprint_of(options.height, options.width, options.has_perspective,
                          options.is_nearest, options.repeats_edge, options.fill);
  }
  std::vector<Value> decompose(std::span<const Value> operands) const override;

  WarpOptions options;
};

/// `matrix` is [3, 3] with perspective and else [2, 3]. It takes (x, y, 1) in the image to the
/// result, or the other way if `is_inverse`. Whole coordinates are the centres of pixels.
Value warp(Value image, Value matrix, bool is_inverse, WarpOptions options);

}  // namespace foveal::ops
