#pragma once

#include <cstdint>
#include <span>
#include <vector>

/// Greedy suppression of overlapping boxes, for host functions.
namespace foveal::ops {

struct Box {
  float top, left, bottom, right;

  float area() const { return (bottom - top) * (right - left); }
};

struct BoxLimits {
  int64_t most;
  float iou_threshold;    ///< A box goes if it overlaps a kept one by more.
  float score_threshold;  ///< A box must score more.
};

/// The indices of those that stay, best first. There is a box for each score.
std::vector<int64_t> kept_boxes(const Box* boxes, std::span<const float> scores,
                                const BoxLimits& limits);

}  // namespace foveal::ops
