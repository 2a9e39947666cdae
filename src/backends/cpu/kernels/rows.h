#pragma once

#include <cstdint>
#include <span>

#include "ir/scalar.h"

/// Kernels that work along the rows of a matrix. The output may be the input.
namespace foveal::cpu {

struct RowsJob {
  const float* input;
  int64_t input_stride;
  float* output;
  int64_t output_stride;
  int64_t rows;
  int64_t columns;
};

struct SoftmaxSettings {
  float scale = 1;
  const float* bias = nullptr;  ///< Added after scaling.
  int64_t bias_stride = 0;
  bool nan_as_zero = false;
};
void softmax_rows(const RowsJob& job, const SoftmaxSettings& settings);
void log_softmax_rows(const RowsJob& job);

struct NormalizeSettings {
  float epsilon;
  bool centre;
  const float* scales = nullptr;  ///< For each column.
  const float* biases = nullptr;
};
void normalize_rows(const RowsJob& job, const NormalizeSettings& settings);

/// One result for each row, `output_stride` apart. `fn` is add, mul, min or max.
void reduce_rows(ScalarFn fn, const RowsJob& job);
/// Likewise the sum of the squares.
void sum_squares_of_rows(const RowsJob& job);
/// One result for each column.
void reduce_columns(ScalarFn fn, const RowsJob& job);

/// For each of `count` neighbouring lines of `extent` elements that lie `step` apart, the index of
/// its first largest or smallest element. NaN counts as the largest.
void find_best(const float* lines, int64_t extent, int64_t step, int64_t count, bool largest,
               int64_t* indices);

inline constexpr int64_t most_shortlisted = 16;
/// Fills `indices`, of which there are at most that many, with those of the best elements in order.
/// `scratch` has room for the line's length.
void find_few_best(std::span<const float> line, bool largest, std::span<int64_t> indices,
                   int64_t* scratch);

/// Output row i is the sum over t of weights[i, t] times input row indices[i, t]. With no weights
/// there is one tap, which is copied.
void blend_rows(const RowsJob& job, const int64_t* indices, const float* weights, int64_t taps);

}  // namespace foveal::cpu
