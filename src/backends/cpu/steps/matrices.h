#pragma once

#include <algorithm>

#include "backends/cpu/builder.h"

namespace foveal::cpu {

/// A stack of matrices at any strides.
struct Matrices {
  explicit Matrices(const Layout& layout)
      : batch(layout.shape.slice(0, layout.rank() - 2)),
        batch_strides(layout.strides.slice(0, layout.rank() - 2)),
        rows(layout.shape[layout.rank() - 2]),
        columns(layout.shape.back()),
        row_stride(layout.strides[layout.rank() - 2]),
        column_stride(layout.strides.back()) {}

  int64_t offset(int64_t matrix, int64_t row = 0) const {
    return offset_of(unravel(matrix, batch), batch_strides) + row * row_stride;
  }

  Shape batch;
  Dims batch_strides;
  int64_t rows, columns, row_stride, column_stride;
};

inline Place with_contiguous_rows(Builder& builder, Id id) {
  const Place place = builder.any(id);
  return place.has_contiguous_rows() ? place : builder.dense(id);
}

/// Calls `body(matrix, rows)` for the part of each matrix that is in `all_rows`.
template <class Body>
void for_each_matrix(Range all_rows, int64_t rows, const Body& body) {
  for (int64_t row = all_rows.begin; row < all_rows.end;) {
    const int64_t first = row % rows;
    const int64_t count = std::min(rows - first, all_rows.end - row);
    body(row / rows, Range{first, first + count});
    row += count;
  }
}

}  // namespace foveal::cpu
