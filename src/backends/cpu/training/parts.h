#pragma once

#include <functional>
#include <vector>

#include "backends/cpu/builder.h"
#include "core/arithmetic.h"

/// What the files of this folder share.
namespace foveal::cpu {

void add_weight_gradient(Builder& builder, Id id);
void add_depthwise_gradient(Builder& builder, Id id);
void add_max_pool_gradient(Builder& builder, Id id);
void add_attention_gradient(Builder& builder, Id id);
void add_batch_statistics(Builder& builder, Id id);
void add_batch_norm(Builder& builder, Id id);
void add_normalize_gradient(Builder& builder, Id id);

using StepBody = std::function<void(const Work&)>;
void add_step(Builder& builder, const Kernel::Traits& traits, std::vector<Place> inputs,
              std::vector<Place> outputs, StepBody body);

std::vector<Place> dense_operands(Builder& builder, Id id);
/// For a kernel's traits.
double cycles_for_vectors(int64_t floats, double per_vector);

/// A sum that threads take in parts: `body(work, part, sums)` writes one part, laid out as
/// `result`. The parts are fixed with the plan, so the result does not depend on timing.
void add_sum_in_parts(Builder& builder, const Kernel::Traits& traits, std::vector<Place> inputs,
                      const Place& result, int parts,
                      std::function<void(const Work&, Share part, float* sums)> body);

}  // namespace foveal::cpu
