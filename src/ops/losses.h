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

/// A scalar, unless the reduction is none.
Value reduce_losses(Value losses, LossReduction reduction);

struct CrossEntropy {
  Value loss;
  Value gradient;  ///< Of the loss, or of the losses' sum, for the logits.
};
/// Between softmax(`logits`) and the probabilities `targets`, over the last axis. The targets
/// first give the share `smoothing` evenly to all classes.
CrossEntropy softmax_cross_entropy(Value logits, Value targets, double smoothing,
                                   LossReduction reduction);

/// The loss of that, for the class numbers `labels`.
Value sparse_softmax_cross_entropy(Value logits, Value labels, double smoothing,
                                   LossReduction reduction);

// Element by element.
Value sigmoid_cross_entropy(Value logits, Value targets);
Value binary_cross_entropy(Value probabilities, Value targets);
Value smooth_l1_loss(Value prediction, Value target, double beta);

}  // namespace foveal::ops
