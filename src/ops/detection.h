#pragma once

#include "ir/primitives.h"

/// Operators on boxes. How much work they do depends on the boxes, so they run as host functions.
namespace foveal::ops {

/// Scalars; each is optional.
struct Suppression {
  Value most_per_class;   ///< Left out, nothing is kept.
  Value iou_threshold;    ///< A box goes if it overlaps a kept one by more. Left out, 0.
  Value score_threshold;  ///< A box must score more.
};

/// The host function of `nms`. Takes the boxes as corners, their scores and the three settings;
/// gives the rows, filled up with zeros, and how many count.
struct SuppressBoxes {
  void operator()(std::span<const Tensor> operands, std::span<const Tensor> results) const;
};

/// Greedy non-maximum suppression of `boxes` [B, n, 4] by `scores` [B, classes, n]. A box is two
/// opposite corners or, if `centred`, its centre and size. Gives int64 rows of (batch, class, box).
Value nms(Value boxes, Value scores, const Suppression& suppression, bool centred);

/// Each region of an image [N, C, H, W] is scaled, and then cut into `height` by `width` bins.
struct RegionBins {
  int64_t height;
  int64_t width;
  double scale = 1;
};

struct RoiSampling {
  int64_t per_axis = 0;    ///< Points in each bin; with 0, one for each pixel that the bin spans.
  bool half_pixel = true;  ///< Whole coordinates are the edges of pixels, and not their centres.
  /// Takes the largest of the weighted pixels that the points read, instead of the points' mean.
  bool takes_maximum = false;
};

/// Reads `regions` [R, 4], each (x1, y1, x2, y2), from the `images` [R] of `x`, at evenly spread
/// points. Gives [R, C, height, width].
Value roi_align(Value x, Value regions, Value images, const RegionBins& bins,
                const RoiSampling& sampling);

/// The largest pixel in each bin of `regions` [R, 5], each (image, x1, y1, x2, y2) and rounded to
/// whole pixels. An empty bin gives 0.
Value roi_pool(Value x, Value regions, const RegionBins& bins);

}  // namespace foveal::ops
