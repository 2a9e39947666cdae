#pragma once

#include <optional>

#include "ir/primitives.h"

namespace foveal::ops {

/// What becomes of the losses of the samples. The mean is weighted as they are.
enum class LossReduction : uint8_t { mean, sum, none };

struct LossOptions {
  LossReduction reduction = LossReduction::mean;
  Value class_weights = {};              ///< [C]
  std::optional<int64_t> ignored_label;  ///< Its samples weigh nothing.
};

/// For `log_probabilities` [N, C, ...] and integer `labels` [N, ...].
Value negative_log_likelihood(Value log_probabilities, Value labels, const LossOptions& options);

}  // namespace foveal::ops
