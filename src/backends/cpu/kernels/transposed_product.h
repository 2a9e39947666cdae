#pragma once

#include <cstdint>

namespace foveal::cpu {

/// output = transpose(left) . right, for a `depth` of rows on both sides: the shape of every
/// weight's gradient. It is quickest at depths of up to `transposed_product_depth`.
struct TransposedProduct {
  const float* left;  ///< Up to 3 floats past the end of each row are read, to no effect.
  int64_t left_stride;
  const float* right;
  int64_t right_stride;
  int64_t depth;
  int64_t rows;  ///< Of the output.
  int64_t columns;
  float* output;
  int64_t output_stride;
  bool adds;  ///< To what `output` holds.
};

inline constexpr int64_t transposed_product_depth = 96;
constexpr int64_t transposed_product_scratch_floats(int64_t depth) { return 64 * depth; }

void multiply_transposed(const TransposedProduct& product, float* scratch);

}  // namespace foveal::cpu
