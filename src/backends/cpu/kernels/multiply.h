#pragma once

#include <span>

#include "backends/cpu/kernels/epilogue.h"
#include "backends/cpu/kernels/packed_matrix.h"
#include "core/thread_pool.h"

/// The matrix product behind dot, convolution and attention.
///
/// On CPUs whose adders would otherwise idle, two of every three products are *paired*:
///
///     a0 b0 + a1 b1 = (a0 + b1) (a1 + b0) - a0 a1 - b0 b1
///
/// The last two terms belong to a row or a column alone, so two products cost one multiplication
/// and two additions. That is accurate only when a and b are of like size, so both sides are first
/// scaled by powers of two. Rows that are not finite, and sparse columns, use plain products.
namespace foveal::cpu {

/// The left-hand side. Row i starts at data + i / line_rows * line_stride + i % line_rows * stride,
/// and is made of runs of `run_length` elements at `run_offsets` from there. So a convolution reads
/// its windows where they lie.
template <class T>
struct RowsOf {
  const T* data;
  int64_t count;
  int64_t stride;
  int64_t run_length;
  std::span<const int64_t> run_offsets = single_run;
  int64_t line_rows = INT64_MAX;
  int64_t line_stride = 0;

  /// Lines of one row each, and lines that follow on from each other, are the same as one line.
  bool is_one_line() const {
    return line_rows == 1 || line_rows >= count || line_stride == line_rows * stride;
  }
  /// From row to row in a line, or in that one line.
  int64_t row_stride() const { return line_rows == 1 ? line_stride : stride; }

  static constexpr int64_t single_run[] = {0};
};

using Rows = RowsOf<float>;

struct Product {
  Rows left;
  MatrixFormat format;
  const float* right;
  Range panels;  ///< Only these columns are computed.
  float* output;
  int64_t output_stride;
  Epilogue epilogue;
};

/// `scratch` is aligned to a cache line.
void multiply(const Product& product, float* scratch);
int64_t multiply_scratch_floats(const MatrixFormat& format, int64_t rows);

/// About how many cycles `multiply` takes when everything is in cache.
double multiply_cycles(const MatrixFormat& format, int64_t rows);

}  // namespace foveal::cpu
