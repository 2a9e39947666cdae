#include <algorithm>
#include <cmath>

#include "library/family.h"
#include "ops/arithmetic.h"
#include "ops/detection.h"
#include "ops/movement.h"
#include "ops/single_shot.h"

namespace foveal::library {
namespace {

Value nms(const Call& call) {
  const Value boxes = call.floats(0), scores = call.floats(1);
  const auto setting = [&](double value) {
    return ops::full(call.program(), {DType::f64, {}}, value);
  };
  const int64_t most = call.has("max_count") ? call.at_least("max_count", 0) : scores.size();
  const ops::Suppression suppression{setting(static_cast<double>(most)),
                                     setting(call.within("iou_threshold", 0, 1)),
                                     setting(call.number("score_threshold"))};
  const bool is_centred = call.text("format") == "centre";
  if (scores.rank() != 1) return ops::nms(boxes, scores, suppression, is_centred);
  return ops::take(
      ops::nms(ops::unsqueeze(boxes, {0}), ops::unsqueeze(scores, {0, 1}), suppression, is_centred),
      1, 2);
}

Value roi_pool(const Call& call) {
  const Dims size = call.each("size", 2, 1);
  return ops::roi_pool(call.floats(0), call.floats(1),
                       {size[0], size[1], call.positive("spatial_scale")});
}

std::vector<double> positives(const Call& call, std::string_view name) {
  const std::span all = call.all_numbers(name);
  require(std::ranges::all_of(all, [](double x) { return x > 0; }),
          "attribute '{}': expected positive numbers", name);
  return {all.begin(), all.end()};
}

/// `count` positive numbers; one stands for all.
std::vector<double> each_positive(const Call& call, std::string_view name, size_t count) {
  const std::vector<double> given = positives(call, name);
  require(given.size() == 1 || given.size() == count,
          "attribute '{}': expected one value or {}, got {}", name, count, given.size());
  return given.size() == count ? given : std::vector(count, given.front());
}

Results prior_box(const Call& call) {
  const Dims cells = call.each("map_size", 2, 1), image = call.each("image_size", 2, 1);
  ops::Priors priors{.offset = call.number("offset"),
                     .min_sizes = positives(call, "min_sizes"),
                     .ratios = positives(call, "ratios"),
                     .flips = call.flag("flip")};
  if (call.has("max_sizes"))
    priors.max_sizes = each_positive(call, "max_sizes", priors.min_sizes.size());
  for (const int axis : {0, 1}) {
    priors.cells[axis] = cells[axis];
    priors.image[axis] = static_cast<double>(image[axis]);
    priors.step[axis] = call.has("step") ? each_positive(call, "step", 2)[axis]
                                         : priors.image[axis] / static_cast<double>(cells[axis]);
  }
  const Value boxes = ops::prior_boxes(call.program(), priors);
  const Value variances = call.program().constant(
      Tensor::of({4}, each_positive(call, "variances", 4)).converted(DType::f32));
  return {call.flag("clip") ? ops::clip(boxes, 0, 1) : boxes, broadcast(variances, boxes.shape())};
}

Results post_process(const Call& call) {
  const auto input = [&](int index) {
    return cast(call.ranked(call.floats(index), index, 2), DType::f32);
  };
  const Value scores = input(1);
  const int64_t first = call.flag("background") ? 1 : 0;
  require(scores.dim(1) > first, "input 'scores': expected at least one class, got shape {}",
          scores.shape());
  const Value offsets = input(0);
  return ops::select_detections(
      ops::decode_boxes(offsets, input(2), each_positive(call, "scales", 4)),
      slice(scores, 1, first, scores.dim(1)),
      {call.at_least("max_detections", 1), call.number("score_threshold"),
       call.within("iou_threshold", 0, 1), call.text("mode") == "regular",
       call.at_least("detections_per_class", 1), call.at_least("max_classes_per_detection", 1)});
}

Value heatmap_to_coords(const Call& call) {
  const Value x = call.ranked(call.floats(0), 0, 4);
  const auto extent = [&](std::string_view name, int axis) {
    return call.has(name) ? call.positive(name) : static_cast<double>(x.dim(axis));
  };
  return ops::heatmap_peaks(x, extent("coord_h", 2), extent("coord_w", 3));
}

}  // namespace

void add_detection(Family family) {
  constexpr Declared iou_threshold = number("iou_threshold", "0.5");
  family.add("nms(boxes, scores) -> indices",
             {iou_threshold, number("score_threshold", "-inf"), integer("max_count", unset),
              choice("format", "corners centre")},
             "Greedy suppression: indices for [n, 4] and [n], or rows of (batch, class, box) for "
             "[B, n, 4] and [B, classes, n].",
             nms);
  family.add(
      "roi_pool(x, regions) -> y", {integers("size", required), number("spatial_scale", "1")},
      "The largest in each bin of each region (batch, x1, y1, x2, y2) of [N, C, H, W].", roi_pool);
  family.add("prior_box() -> boxes, box_variances",
             {integers("map_size", required), integers("image_size", required),
              numbers("min_sizes", required), numbers("max_sizes", unset), numbers("ratios", unset),
              flag("flip", true), flag("clip"), numbers("step", unset), number("offset", "0.5"),
              numbers("variances", "0.1 0.1 0.2 0.2")},
             "SSD's anchors for each cell of a map, as (xmin, ymin, xmax, ymax) in fractions of "
             "the image.",
             prior_box);
  family.add(
      "detection_post_process(offsets, scores, anchors) -> boxes, classes, best_scores, count",
      {integer("max_detections", "10"), numbers("scales", "10 10 5 5"),
       number("score_threshold", "0"), iou_threshold, choice("mode", "fast regular"),
       integer("detections_per_class", "100"), integer("max_classes_per_detection", "1"),
       flag("background", true)},
      "Decodes offsets against anchors, both [n, 4] as (y, x, h, w), and suppresses by scores [n, "
      "classes] after a background column; results are filled up with zeros.",
      post_process);
  family.add("heatmap_to_coords(x) -> y", {number("coord_h", unset), number("coord_w", unset)},
             "The first maximum of each plane of [N, C, H, W] as (x, y, value), in pixels or "
             "scaled to coord_w by coord_h.",
             heatmap_to_coords);
}

}  // namespace foveal::library
