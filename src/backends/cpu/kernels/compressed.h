#pragma once

#include <variant>

#include "backends/cpu/kernels/multiply.h"

/// Products by weights that stay compressed in memory. A few rows decode them in registers. For
/// more, some panels at a time are expanded into scratch memory and go to `multiply`.
namespace foveal::cpu {

/// Each weight is (code - zero) * scale. The arrays are in panels, all of the full width.
struct CodedMatrix {
  int bits;               ///< 4 or 8.
  int64_t block;          ///< Rows to each scale and zero; a multiple of 8.
  const uint32_t* words;  ///< [panels, words, width]: a column's next unsigned codes, lowest first.
  const float* scales;    ///< [panels, blocks, width].
  const uint8_t* zeros;   ///< Likewise; or null if all are `common_zero`.
  int common_zero;
};

/// The tiles of ops/pruned.h.
struct PrunedMatrix {
  /// Where a strip starts, in the two arrays below.
  struct Strip {
    int64_t tiles, values;
  };
  static constexpr int64_t values_read_past_end = 8;

  const Strip* strips;
  /// For each tile its kind, which is never `with_signs`, and then any mask, a word to a row.
  const uint32_t* tiles;
  const float* values;
};

using CompressedMatrix = std::variant<CodedMatrix, PrunedMatrix>;

/// `product.format` is plain, and `product.right` is not read. For a pruned matrix the panels start
/// where a strip does.
void multiply_compressed(const Product& product, const CompressedMatrix& right, float* scratch);

/// How many columns are expanded at a time; the scratch memory holds them.
int64_t expanded_columns(const MatrixFormat& format);

}  // namespace foveal::cpu
