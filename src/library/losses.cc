#include <cmath>

#include "library/family.h"
#include "library/options.h"
#include "ops/checks.h"
#include "ops/elementwise.h"
#include "ops/image.h"
#include "ops/indexing.h"
#include "ops/losses.h"

namespace foveal::library {
namespace {

ops::LossReduction reduction_of(const Call& call) {
  return call.choice<ops::LossReduction>("reduction");
}

Value scaled_like_input(const Call& call, Value y) {
  return cast(ops::affine(y, call.number("scale")), call.input(0).dtype());
}

ops::CrossEntropy cross_entropy(const Call& call, Value targets) {
  const Value logits = widen(call.floats(0));
  const auto [loss, gradient] =
      ops::softmax_cross_entropy(logits, cast(targets, logits.dtype()),
                                 call.within("label_smoothing", 0, 1), reduction_of(call));
  return {scaled_like_input(call, loss), scaled_like_input(call, gradient)};
}

Results dense(const Call& call) {
  const auto [loss, gradient] = cross_entropy(call, call.floats(1));
  return call.flag("with_gradient") ? Results{loss, gradient} : loss;
}

Value sparse(const Call& call) {
  const Value logits = widen(call.floats(0));
  const int64_t classes = logits.dim(-1);
  ops::require_shape(call.input(1), "input 'labels'", logits.shape().slice(0, logits.rank() - 1));
  const Value labels = ops::indices_below(call.integers(1), classes, "input 'labels'");
  if (call.flag("gradient"))
    return cross_entropy(call, ops::one_hot(labels, classes, -1, scalar_like(logits, 1),
                                            scalar_like(logits, 0)))
        .gradient;
  return scaled_like_input(
      call, ops::sparse_softmax_cross_entropy(logits, labels, call.within("label_smoothing", 0, 1),
                                              reduction_of(call)));
}

Body of_pair(Value (*loss)(const Call& call, Value x, Value target)) {
  return [=](const Call& call) {
    const auto [v, dtype] = mixture_of(call, {call.floats(0), call.floats(1)});
    return cast(loss(call, v[0], v[1]), dtype);
  };
}

Value binary(const Call& call, Value p, Value target) {
  const Value losses = ops::binary_cross_entropy(p, target);
  const Value weights = call.floats(2);
  return ops::reduce_losses(weights ? losses * cast(weights, p.dtype()) : losses,
                            reduction_of(call));
}

Value l2_loss(const Call& call) {
  const Value x = widen(call.floats(0));
  return cast(ops::reduce_losses(x * x, ops::LossReduction::sum) * 0.5, call.input(0).dtype());
}

Results negatives(const Call& call) {
  const Value loss = call.floats(0);
  ops::require_shape(call.input(1), "input 'labels'", loss.shape());
  const Value mask = cast(ops::exceeds(call.numeric(1), call.number("background")), loss.dtype());
  return {mask, loss * (call.number("minuend") - mask)};
}

}  // namespace

void add_losses(Family family) {
  constexpr Declared reduction = choice("reduction", "mean sum none");
  const Declarations options{reduction, number("label_smoothing", "0"), number("scale", "1")};
  family.add("softmax_cross_entropy(logits, targets) -> loss, gradient?with_gradient",
             options + Declarations{flag("with_gradient")},
             "-scale * sum(targets * log_softmax(logits)) over the last axis; smoothing gives that "
             "share of the targets to all classes evenly.",
             dense);
  family.add("sparse_softmax_cross_entropy(logits, labels) -> y",
             options + Declarations{flag("gradient")},
             "softmax_cross_entropy for class numbers, or its gradient.", sparse);
  family.add("sigmoid_cross_entropy(logits, targets) -> y", {},
             "The cross-entropy of sigmoid(logits), element by element.",
             of_pair([](const Call&, Value x, Value target) {
               return ops::sigmoid_cross_entropy(x, target);
             }));
  family.add("binary_cross_entropy(p, targets, weights?) -> y", {reduction},
             "-weights * (targets * ln(p) + (1 - targets) * ln(1 - p)), with 1e-12 added inside "
             "each logarithm.",
             of_pair(binary));
  family.add("smooth_l1_loss(prediction, target) -> y", {number("beta", "1")},
             "d^2 / (2 * beta) where the distance d is below beta, and d - beta / 2 elsewhere.",
             of_pair([](const Call& call, Value x, Value target) {
               return ops::smooth_l1_loss(x, target, call.within("beta", 0, HUGE_VAL));
             }));
  family.add("l2_loss(x) -> y", {}, "Half the sum of the squares.", l2_loss);
  family.add("ssd_negative_loss(loss, labels) -> mask, negative_loss",
             {number("background", "0"), number("minuend", "1")},
             "A mask of 1 where the label is above the background's, and loss * (minuend - mask).",
             negatives);
}

}  // namespace foveal::library
