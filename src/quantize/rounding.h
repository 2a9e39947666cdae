#pragma once

#include <span>

#include "quantize/layers.h"

namespace foveal::quantizer {

/// The inputs and attributes of a DequantizeLinear.
struct Rounded {
  Tensor integers, scales, zero_points;
  int64_t axis = 0;
  int64_t block_size = 0;

  /// Adds that node, named after `like`, and gives `output`.
  Symbol add_to(Editor& editor, Symbol like, Symbol output) const;
};

/// To symmetric int8, with a scale for each index of `output_axis`, and no less than any given.
Rounded round_per_channel(const Tensor& weights, int output_axis,
                          std::span<const double> least_scales = {});

/// To uint4, with a scale and a zero point for each block along `axis`. They keep the squared
/// error small, weighted by the `importance` of each index of that axis if there is any.
Rounded round_in_blocks(const Tensor& weights, int axis, int64_t block_size,
                        std::span<const double> importance, int threads);

}  // namespace foveal::quantizer
