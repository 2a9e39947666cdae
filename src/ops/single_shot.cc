#include "ops/single_shot.h"

#include <algorithm>
#include <cmath>

#include "ops/boxes.h"
#include "ops/checks.h"
#include "ops/elementwise.h"
#include "ops/indexing.h"
#include "ops/movement.h"
#include "ops/reductions.h"

namespace foveal::ops {
namespace {

std::vector<double> distinct_ratios(const Priors& priors) {
  std::vector<double> ratios{1};
  const auto add = [&](double ratio) {
    const auto is_same = [&](double other) { return std::abs(ratio - other) < 1e-6; };
    if (std::ranges::none_of(ratios, is_same)) ratios.push_back(ratio);
  };
  for (const double ratio : priors.ratios) {
    add(ratio);
    if (priors.flips) add(1 / ratio);
  }
  return {ratios.begin() + 1, ratios.end()};
}

/// The corners of each of a cell's boxes, from its centre.
std::vector<double> corner_offsets(const Priors& priors) {
  std::vector<double> offsets;
  const auto add = [&](double width, double height) {
    offsets.insert(offsets.end(), {-width / 2, -height / 2, width / 2, height / 2});
  };
  const std::vector<double> ratios = distinct_ratios(priors);
  for (size_t i = 0; i < priors.min_sizes.size(); ++i) {
    const double size = priors.min_sizes[i];
    add(size, size);
    if (!priors.max_sizes.empty()) {
      const double larger = std::sqrt(size * priors.max_sizes[i]);
      add(larger, larger);
    }
    for (const double ratio : ratios) add(size * std::sqrt(ratio), size / std::sqrt(ratio));
  }
  return offsets;
}

struct Detection {
  int64_t box;
  int64_t label;
  float score;
};

void keep_best(std::vector<Detection>& found, int64_t most) {
  std::ranges::stable_sort(found, std::greater(), &Detection::score);
  found.resize(std::min(most, std::ssize(found)));
}

/// Takes the boxes, and lists of a score and of a label for each. The first list is the best,
/// unless the rules go by class.
std::vector<Detection> detections(std::span<const Tensor> operands, const DetectionRules& rules) {
  const auto* boxes = reinterpret_cast<const Box*>(operands[0].data());
  const int64_t lists = operands[1].shape()[0], count = operands[1].shape()[1];
  const auto scores = operands[1].elements<const float>();
  const auto kept = [&](int64_t list, int64_t most) {
    return kept_boxes(boxes, scores.subspan(list * count, count),
                      {most, static_cast<float>(rules.iou_threshold), rules.score_below()});
  };
  std::vector<Detection> found;
  if (rules.by_class) {
    for (int64_t list = 0; list < lists; ++list) {
      for (const int64_t box : kept(list, rules.most_per_class))
        found.push_back({box, list, scores[list * count + box]});
    }
    keep_best(found, rules.most);
    return found;
  }
  for (const int64_t box : kept(0, rules.most)) {
    for (int64_t at = box; at < lists * count; at += count)
      found.push_back({box, operands[2].elements<int64_t>()[at], scores[at]});
  }
  return found;
}

}  // namespace

Value prior_boxes(Program& program, const Priors& priors) {
  const auto row = [&](const std::vector<double>& numbers) {
    return program.constant(Tensor::of({std::ssize(numbers) / 4, 4}, numbers));
  };
  const auto centres = [&](int axis) {
    return (cast(positions(program, priors.cells[axis], axis, 4), DType::f64) + priors.offset) *
           priors.step[axis];
  };
  const Value corners =
      centres(0) * row({0, 1, 0, 1}) + centres(1) * row({1, 0, 1, 0}) + row(corner_offsets(priors));
  const auto [height, width] = priors.image;
  return cast(flatten(corners / row({width, height, width, height}), 3), DType::f32);
}

Value decode_boxes(Value offsets, Value anchors, std::span<const double> scales) {
  require_shape(anchors, "the anchors", {offsets.dim(0), 4});
  require_shape(offsets, "the offsets", anchors.shape());
  const Tensor divisors =
      Tensor::copy_of({DType::f64, {4}}, scales.data()).converted(offsets.dtype());
  const std::vector<Value> moves = split(offsets / offsets.program().constant(divisors), 1, 2);
  const std::vector<Value> bases = split(anchors, 1, 2);
  const Value centre = moves[0] * bases[1] + bases[0];
  const Value half = exp(moves[1]) * bases[1] * 0.5;
  return concat({{centre - half, centre + half}}, 1);
}

float DetectionRules::score_below() const {
  return std::nextafter(static_cast<float>(score_threshold), -INFINITY);
}

void SelectDetections::operator()(std::span<const Tensor> operands,
                                  std::span<const Tensor> results) const {
  for (const Tensor& result : results) std::fill_n(result.data(), result.bytes(), std::byte());
  int32_t& count = results[3].elements<int32_t>()[0];
  for (const Detection& found : detections(operands, rules)) {
    std::copy_n(&operands[0].elements<float>()[4 * found.box], 4,
                &results[0].elements<float>()[4 * count]);
    results[1].elements<int32_t>()[count] = static_cast<int32_t>(found.label);
    results[2].elements<float>()[count++] = found.score;
  }
}

std::vector<Value> select_detections(Value boxes, Value scores, const DetectionRules& rules) {
  require_shape(scores, "the scores", {boxes.dim(0), scores.dim(-1)});
  std::vector<Value> operands{boxes, swap_axes(scores, 0, 1)};
  int64_t room = rules.most;
  if (!rules.by_class) {
    const Value labels = top_k(scores, 1, std::min(rules.labels_per_box, scores.dim(1)), true);
    operands = {boxes, swap_axes(gather_elements(scores, labels, 1), 0, 1),
                swap_axes(labels, 0, 1)};
    room = checked_mul(room, rules.labels_per_box);
  }
  return host(
      boxes.program(), "select detections", SelectDetections{rules}, operands,
      {{DType::f32, {room, 4}}, {DType::i32, {room}}, {DType::f32, {room}}, {DType::i32, {}}});
}

Value heatmap_peaks(Value x, double height, double width) {
  const Value planes = merge_from(widen(x), 2);
  const Value place = argmax(planes, 2, false);
  const auto rows = static_cast<double>(x.dim(2)), columns = static_cast<double>(x.dim(3));
  const Value row = place / columns;
  const Value across = affine(cast(place - row * columns, planes.dtype()), width / columns);
  const Value down = affine(cast(row, planes.dtype()), height / rows);
  return cast(concat({{across, down, gather_elements(planes, place, 2)}}, 2), x.dtype());
}

}  // namespace foveal::ops
