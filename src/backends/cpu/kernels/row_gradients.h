#pragma once

#include <span>

#include "backends/cpu/kernels/rows.h"
#include "core/thread_pool.h"
#include "ops/updates.h"

namespace foveal::cpu {

/// Writes the gradient of `normalize_rows` at the job's input. `dy` lies as the output does.
void normalize_gradient_rows(const RowsJob& job, const float* dy, float epsilon, bool centre);

/// The input is a softmax of scaled scores. The output comes as its cotangent, and leaves as
/// theirs.
void softmax_gradient_rows(const RowsJob& job, float scale);

float sum_of_squares(const float* x, int64_t count);

/// `ops::update` on some elements of dense arrays. Each of `next` may be its like in `state`.
void update_elements(const ops::UpdateTerms<float>& terms, const float* gradient,
                     std::span<const float* const> state, std::span<float* const> next,
                     Range elements);

}  // namespace foveal::cpu
