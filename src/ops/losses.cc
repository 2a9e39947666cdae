#include "ops/losses.h"

#include "ops/activations.h"
#include "ops/checks.h"
#include "ops/composites.h"
#include "ops/elementwise.h"
#include "ops/indexing.h"
#include "ops/movement.h"
#include "ops/normalization.h"
#include "ops/reductions.h"

namespace foveal::ops {
namespace {

Value total(Value terms) {
  return reshape(reduce(ScalarFn::add, terms, Dims::range(0, terms.rank())), {});
}

}  // namespace

Value negative_log_likelihood(Value log_probabilities, Value labels, const LossOptions& options) {
  const Value x = widen(log_probabilities);
  require_shape(options.class_weights, "the class weights", {x.dim(1)});
  require_shape(labels, "the labels", Shape{x.dim(0)} + x.shape().slice(2, x.rank()));
  const Value is_ignored =
      options.ignored_label ? equal(labels, static_cast<double>(*options.ignored_label)) : Value();
  const auto counted = [&](Value terms) {
    return is_ignored ? where(is_ignored, 0, terms) : terms;
  };

  const Value classes = counted(labels);
  Value losses = -squeeze(gather_elements(x, unsqueeze(classes, {1}), 1), {1});
  Value weights = full(x.program(), losses.type(), 1);
  if (options.class_weights) {
    weights = gather(widen(options.class_weights), classes, 0);
    losses = losses * weights;
  }
  losses = counted(losses);

  if (options.reduction != LossReduction::none) losses = total(losses);
  if (options.reduction == LossReduction::mean) losses = losses / total(counted(weights));
  return cast(losses, log_probabilities.dtype());
}

Value reduce_losses(Value losses, LossReduction reduction) {
  if (reduction == LossReduction::none) return losses;
  return reduction == LossReduction::sum ? total(losses)
                                         : total(losses) / static_cast<double>(losses.size());
}

CrossEntropy softmax_cross_entropy(Value logits, Value targets, double smoothing,
                                   LossReduction reduction) {
  require_shape(targets, "the targets", logits.shape());
  const Value shares =
      affine(targets, 1 - smoothing, smoothing / static_cast<double>(logits.dim(-1)));
  // A class that is ruled out adds nothing, even with a logit of -infinity.
  const Value terms = shares * maximum(log_softmax(logits, -1), lowest_value(logits.dtype()));
  const Value losses = -squeeze(reduce(ScalarFn::add, terms, {-1}), {-1});
  const double weight =
      reduction == LossReduction::mean ? 1 / static_cast<double>(losses.size()) : 1;
  return {reduce_losses(losses, reduction), affine(softmax(logits, -1) - shares, weight)};
}

Value sparse_softmax_cross_entropy(Value logits, Value labels, double smoothing,
                                   LossReduction reduction) {
  const Value logs = log_softmax(logits, -1);
  Value expected = affine(gather_elements(logs, unsqueeze(labels, {-1}), -1), 1 - smoothing);
  if (smoothing > 0) expected = expected + reduce_mean(logs, {-1}) * smoothing;
  return reduce_losses(squeeze(0 - expected, {-1}), reduction);
}

Value sigmoid_cross_entropy(Value logits, Value targets) {
  // As in `softplus`, but the large terms cancel first.
  return relu(logits) - logits * targets +
         pointwise(ScalarFn::log1p, exp(where(logits > 0, -logits, logits)));
}

Value binary_cross_entropy(Value probabilities, Value targets) {
  constexpr double epsilon = 1e-12;
  return (targets - 1) * log(1 - probabilities + epsilon) - targets * log(probabilities + epsilon);
}

Value smooth_l1_loss(Value prediction, Value target, double beta) {
  const Value distance = abs(prediction - target);
  if (beta == 0) return distance;
  const Value near = minimum(distance, beta);
  return affine((near * -0.5 + distance) * near, 1 / beta);
}

}  // namespace foveal::ops
