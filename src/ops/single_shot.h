#pragma once

#include <array>
#include <vector>

#include "ir/primitives.h"

/// The anchors and the decoding of single-shot detectors.
namespace foveal::ops {

/// Pairs are (height, width).
struct Priors {
  std::array<int64_t, 2> cells;
  std::array<double, 2> image;
  std::array<double, 2> step;
  double offset;
  std::vector<double> min_sizes;
  std::vector<double> max_sizes;  ///< None, or one for each of `min_sizes`.
  std::vector<double> ratios;
  bool flips;  ///< Adds the reciprocal of each ratio.
};
/// float32 [boxes, 4], cell by cell: (xmin, ymin, xmax, ymax) as fractions of the image.
Value prior_boxes(Program& program, const Priors& priors);

/// From `offsets` to `anchors`, both [n, 4] as (y, x, h, w), to (ymin, xmin, ymax, xmax).
Value decode_boxes(Value offsets, Value anchors, std::span<const double> scales);

struct DetectionRules {
  int64_t most;
  double score_threshold;  ///< The least score that counts.
  double iou_threshold;
  /// Suppresses within each class, where it otherwise does so once, by each box's best score.
  bool by_class;
  int64_t most_per_class;
  int64_t labels_per_box;  ///< Unless `by_class`.

  /// What a score must exceed.
  float score_below() const;
};

/// The host function of `select_detections`.
struct SelectDetections {
  DetectionRules rules;
  void operator()(std::span<const Tensor> operands, std::span<const Tensor> results) const;
};
/// Boxes, int32 classes and scores, best first and filled up with zeros, and their int32 count.
std::vector<Value> select_detections(Value boxes, Value scores, const DetectionRules& rules);

/// [N, C, 3]: the first maximum of each plane as (x, y, value), on a plane of the size given.
Value heatmap_peaks(Value x, double height, double width);

}  // namespace foveal::ops
