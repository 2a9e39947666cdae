#include "ops/losses.h"

#include "ops/checks.h"
#include "ops/elementwise.h"
#include "ops/indexing.h"
#include "ops/movement.h"

namespace foveal::ops {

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

  const auto total = [](Value terms) {
    return reshape(reduce(ScalarFn::add, terms, Dims::range(0, terms.rank())), {});
  };
  if (options.reduction != LossReduction::none) losses = total(losses);
  if (options.reduction == LossReduction::mean) losses = losses / total(counted(weights));
  return cast(losses, log_probabilities.dtype());
}

}  // namespace foveal::ops
