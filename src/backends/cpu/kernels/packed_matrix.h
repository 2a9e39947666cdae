#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>

#include "backends/backend.h"
#include "backends/cpu/target.h"
#include "core/arithmetic.h"

namespace foveal::cpu {

/// The right-hand side of a product, [depth, columns], as `multiply` reads it: in panels of two
/// vectors' width (the last may have one), each dense and padded with zeros.
///
/// A *balanced* matrix is ready for paired products, which multiply.h explains. Its rows and
/// columns are scaled to about unit size, and a header before the panels holds what undoes that.
///
/// A *narrow* matrix is a balanced one whose columns are scaled again and rounded to int16. Each
/// two rows then share a row of 32-bit words.
///
/// In a *folded* last panel each two or four rows are woven into one, so that 4, 8 or 24 columns
/// fill whole vectors of 16. The runs of the left-hand side must be multiples of that many long.
struct MatrixFormat {
  int64_t depth = 0;
  int64_t columns = 0;
  bool is_balanced = false;
  int last_fold = 1;
  bool is_narrow = false;
  int64_t lanes = target().lanes;

  /// The quickest on this CPU, for a left-hand side whose runs are multiples of `channels` long.
  static MatrixFormat for_weights(int64_t depth, int64_t columns, int64_t channels,
                                  Precision precision);

  // Kernels call these as they run, so none of them divides.
  int64_t panel_columns() const { return 2 * lanes; }
  int64_t panels() const {
    return (columns + panel_columns() - 1) >>
           std::countr_zero(static_cast<uint64_t>(panel_columns()));
  }
  int64_t padded_columns() const { return (columns + lanes - 1) & -lanes; }
  int64_t words() const { return is_narrow ? (depth + 1) / 2 : depth; }
  int64_t padded_depth() const { return (depth + lanes - 1) & -lanes; }
  int64_t panel_width(int64_t panel) const {
    return std::min(panel_columns(), padded_columns() - panel * panel_columns());
  }

  int fold(int64_t panel) const { return (panel + 1) * panel_columns() >= columns ? last_fold : 1; }

  // Offsets in floats.
  /// For each row, what to multiply the left-hand side's column by.
  static int64_t depth_scales() { return 0; }
  /// For each column, what to multiply its sums by.
  int64_t column_scales() const { return padded_depth(); }
  /// For each column, the products of its own pairs.
  int64_t column_terms() const { return column_scales() + padded_columns(); }
  /// For each column, whether its panel may use paired products.
  int64_t pairing_flags() const { return column_terms() + padded_columns(); }
  int64_t panel(int64_t index) const {
    return (is_balanced ? pairing_flags() + padded_columns() : 0) +
           index * panel_columns() * words();
  }
  int64_t size() const { return panel(0) + padded_columns() * words(); }
};

/// Turns a matrix whose panels are filled into a balanced one.
void balance(const MatrixFormat& format, float* matrix);

/// The Euclidean lengths of the two sides of a narrow product. With what rounding adds to them at
/// any depth up to the limit, their product is still under 2^31.
inline constexpr float narrow_row_length = 32700;
inline constexpr float narrow_column_length = 64000;
inline constexpr int64_t most_narrow_depth = 1 << 17;

/// Makes a narrow matrix from a balanced one of the same size.
void narrow(const MatrixFormat& format, const float* balanced, float* matrix);

/// Copies `rows` rows of `width` floats, a multiple of the vector size, `target_stride` apart. Each
/// is multiplied by `scales`; denormals become zero, since they are slow to multiply.
void scale_rows(const float* source, const float* scales, int64_t rows, int64_t width,
                float* target, int64_t target_stride);

}  // namespace foveal::cpu
