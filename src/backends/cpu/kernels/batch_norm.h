#pragma once

#include "core/thread_pool.h"
#include "ops/batch_statistics.h"

/// The passes of ops/batch_statistics.h, over some of the rows of dense [rows, channels] arrays.
namespace foveal::cpu {

/// Writes [2, channels]: the sums of each row's distance from row 0, and of its square.
void sum_deviations(const float* x, Range rows, int64_t channels, float* sums);

struct BatchNormJob {
  ops::BatchNorm::Pass pass;
  float low;
  float high;
  int64_t all_rows;
  int64_t channels;
  Range rows;
  const float* x;
  const float* statistics;
  const float* scale;
  const float* bias;
  const float* dy;
  const float* sums;
  float* output;  ///< The whole array, or the sums over these rows.
};
void batch_norm_rows(const BatchNormJob& job);

}  // namespace foveal::cpu
