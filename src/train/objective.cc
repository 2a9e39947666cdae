#include "train/objective.h"

#include <cmath>

#include "ops/arithmetic.h"
#include "ops/indexing.h"
#include "ops/losses.h"
#include "ops/movement.h"
#include "ops/reductions.h"

namespace foveal::train {
namespace {

Value total_of(Value terms) { return ops::reduce_losses(terms, ops::LossReduction::sum); }
Value mean_of(Value terms) { return ops::reduce_losses(terms, ops::LossReduction::mean); }

Shape without_axis(Shape shape, int axis) {
  shape.erase(axis);
  return shape;
}

/// The classes are the second axis, as in [N, C, H, W], or else the last, as in [N, T, C].
Value with_classes_last(Value scores, Value labels) {
  for (const int axis : {1, scores.rank() - 1}) {
    if (scores.rank() >= 2 &&
        without_ones(without_axis(scores.shape(), axis)) == without_ones(labels.shape())) {
      return reshape(ops::move_axis(scores, axis, -1), {labels.size(), scores.dim(axis)});
    }
  }
  fail("labels: expected a class number for each row of the scores {}, got shape {}",
       scores.shape(), labels.shape());
}

Objective for_class_numbers(Value scores, Value given, double smoothing) {
  const Value logits = with_classes_last(scores, given);
  const Value numbers = cast(reshape(given, {given.size()}), DType::i64);
  const Value counts = ops::logical_not(ops::equal(numbers, static_cast<double>(ignored_label)));
  const Value labels = ops::indices_below(ops::where(counts, numbers, 0), logits.dim(1), "labels");
  const Value count = ops::maximum(total_of(cast(counts, logits.dtype())), 1);
  const auto mean = [&](Value terms) { return total_of(ops::where(counts, terms, 0)) / count; };
  const Value best = reshape(ops::argmax(logits, 1, false), labels.shape());
  return {
      mean(ops::sparse_softmax_cross_entropy(logits, labels, smoothing, ops::LossReduction::none)),
      mean(cast(ops::equal(best, labels), logits.dtype()))};
}

Value for_targets(Value scores, Value given, const Options& options) {
  require(without_ones(given.shape()) == without_ones(scores.shape()),
          "labels: expected the shape of the output, {}, got {}", scores.shape(), given.type());
  const Value targets = cast(reshape(given, scores.shape()), scores.dtype());
  switch (options.loss) {
    case Loss::cross_entropy:
      return ops::softmax_cross_entropy(ops::move_axis(scores, 1, -1),
                                        ops::move_axis(targets, 1, -1), options.label_smoothing,
                                        ops::LossReduction::mean)
          .loss;
    case Loss::sigmoid_cross_entropy: return mean_of(ops::sigmoid_cross_entropy(scores, targets));
    case Loss::binary_cross_entropy: return mean_of(ops::binary_cross_entropy(scores, targets));
    case Loss::smooth_l1: return mean_of(ops::smooth_l1_loss(scores, targets, 1));
    default: return mean_of((scores - targets) * (scores - targets));
  }
}

}  // namespace

Objective objective_of(Value scores, Value labels, const Options& options) {
  require(is_float(scores.dtype()) && scores.size() > 0, "expected an output of floats, got {}",
          scores.type());
  require(static_cast<bool>(labels) == (options.loss != Loss::output), "{}",
          labels ? "the loss 'output' takes no labels" : "the labels are missing");
  scores = cast(scores, DType::f32);
  if (options.loss == Loss::cross_entropy && is_integer(labels.dtype()))
    return for_class_numbers(scores, labels, options.label_smoothing);
  return {labels ? for_targets(scores, labels, options) : mean_of(scores),
          scalar_like(scores, NAN)};
}

}  // namespace foveal::train
