#include <array>

#include "formats/onnx/operators/adapter.h"
#include "ops/elementwise.h"
#include "ops/losses.h"
#include "ops/normalization.h"

namespace foveal::onnx {
namespace {

Value loss_of(const NodeContext& node, Value log_probabilities) {
  using enum ops::LossReduction;
  const ops::LossOptions options{
      choice<ops::LossReduction>(node, "reduction", {{"mean", mean}, {"sum", sum}, {"none", none}}),
      node.optional(2),
      node.has("ignore_index") ? std::optional(node.get<int64_t>("ignore_index")) : std::nullopt};
  return ops::negative_log_likelihood(log_probabilities, node.input(1), options);
}

Results negative_log_likelihood_loss(const NodeContext& node) {
  return loss_of(node, node.input(0));
}

Results softmax_cross_entropy_loss(const NodeContext& node) {
  const DType dtype = node.input(0).dtype();
  const Value log_probabilities = ops::log_softmax(widen(node.input(0)), 1);
  return {cast(loss_of(node, log_probabilities), dtype), cast(log_probabilities, dtype)};
}

constexpr auto loss_table = std::to_array<Operator>({
    {"NegativeLogLikelihoodLoss", "ignore_index reduction", negative_log_likelihood_loss},
    {"SoftmaxCrossEntropyLoss", "ignore_index reduction", softmax_cross_entropy_loss},
});

}  // namespace

std::span<const Operator> loss_operators() { return loss_table; }

}  // namespace foveal::onnx
