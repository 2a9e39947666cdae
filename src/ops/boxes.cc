#include "ops/boxes.h"

#include <algorithm>
#include <utility>

namespace foveal::ops {
namespace {

bool overlap_by_more(const Box& a, const Box& b, float threshold) {
  const Box shared{std::max(a.top, b.top), std::max(a.left, b.left), std::min(a.bottom, b.bottom),
                   std::min(a.right, b.right)};
  return shared.bottom > shared.top && shared.right > shared.left &&
         shared.area() / (a.area() + b.area() - shared.area()) > threshold;
}

}  // namespace

std::vector<int64_t> kept_boxes(const Box* boxes, std::span<const float> scores,
                                const BoxLimits& limits) {
  std::vector<int64_t> candidates;
  for (int64_t box = 0; box < std::ssize(scores); ++box) {
    if (scores[box] > limits.score_threshold) candidates.push_back(box);
  }
  // A heap, since the search often ends long before the candidates do.
  const auto is_worse = [&](int64_t a, int64_t b) {
    return std::pair(scores[a], b) < std::pair(scores[b], a);
  };
  std::ranges::make_heap(candidates, is_worse);
  std::vector<int64_t> indices;
  std::vector<Box> kept;
  for (; !candidates.empty() && std::ssize(kept) < limits.most; candidates.pop_back()) {
    std::ranges::pop_heap(candidates, is_worse);
    const Box& box = boxes[candidates.back()];
    const auto hides = [&](const Box& other) {
      return overlap_by_more(box, other, limits.iou_threshold);
    };
    if (std::ranges::any_of(kept, hides)) continue;
    kept.push_back(box);
    indices.push_back(candidates.back());
  }
  return indices;
}

}  // namespace foveal::ops
