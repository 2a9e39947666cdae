#include <array>

#include "formats/onnx/operator_table.h"
#include "formats/onnx/operators/adapter.h"
#include "formats/onnx/operators/named_activation.h"
#include "ops/activations.h"
#include "ops/arithmetic.h"
#include "ops/checks.h"
#include "ops/linear.h"
#include "ops/movement.h"
#include "ops/normalization.h"

namespace foveal::onnx {
namespace {

template <bool approximate>
Results gelu(const NodeContext& node) {
  return ops::gelu(ops::bias_add(node.input(0), node.optional(1)), approximate);
}

Results quick_gelu(const NodeContext& node) {
  return ops::swish(node.input(0), node.number("alpha", 1.702F));
}

double bert_epsilon_of(const NodeContext& node) { return node.number("epsilon", 1e-12F); }

/// The simplified form does not subtract the mean, and has no beta.
template <bool is_simplified>
Results skip_layer_norm(const NodeContext& node) {
  const Value x = node.input(0);
  const Value sum =
      ops::bias_add(x, node.optional(is_simplified ? 3 : 4)) + broadcast(node.input(1), x.shape());
  const Value y = is_simplified ? ops::rms_norm(sum, node.input(2), {-1}, bert_epsilon_of(node))
                                : ops::layer_norm(sum, node.input(2), node.optional(3), {-1},
                                                  bert_epsilon_of(node));
  if (node.has_output(1) || node.has_output(2)) {
    fail(ErrorCode::unsupported, "the outputs 'mean' and 'inv_std_var' are not supported");
  }
  return {y, Value(), Value(), sum};
}

Results embed_layer_norm(const NodeContext& node) {
  const Value tokens = node.input(0), mask = node.optional(7);
  ops::require_rank(tokens, "the input ids", 2);
  const Value places = node.optional(8) ? node.input(8) : iota(node.program(), tokens.dim(1));
  Value sum = gather(node.input(2), tokens, 0);
  sum = sum + gather(node.input(3), places, 0);
  if (node.optional(1)) sum = sum + gather(node.input(4), node.input(1), 0);
  const Value counts =
      mask ? ops::squeeze(reduce(ScalarFn::add, cast(ops::equal(mask, 1), DType::i32), {1}), {1})
           : ops::zeros(node.program(), {DType::i32, {tokens.dim(0)}});
  return {ops::layer_norm(sum, node.input(5), node.input(6), {-1}, bert_epsilon_of(node)), counts,
          sum};
}

Value activated(const NodeContext& node, Value x, std::span<const double> alpha,
                std::span<const double> beta) {
  const std::string_view name = node.text("activation", "");
  return name.empty() ? x : named_activation(name, alpha, beta)(x);
}

Results fused_conv(const NodeContext& node) {
  Value y = std::get<Value>(find_operator("", "Conv")->lower(node).items.front());
  if (const Value residual = node.optional(3)) y = y + broadcast(residual, y.shape());
  const std::span parameters = list_attribute<double>(node, "activation_params");
  return activated(node, y, parameters, parameters.empty() ? parameters : parameters.subspan(1));
}

/// Input `index`, after the attributes that end in `letter` have transposed it.
Value factor(const NodeContext& node, int index, std::string_view letter) {
  Value x = node.input(index);
  if (node.flag(fmt::format("transBatch{}", letter))) x = ops::move_axis(x, 0, -2);
  return node.flag(fmt::format("trans{}", letter)) && x.rank() > 1 ? ops::swap_axes(x, -1, -2) : x;
}

Results fused_gemm(const NodeContext& node) {
  const Value a = factor(node, 0, "A");
  const Value y = ops::gemm(a, factor(node, 1, "B"), node.optional(2), node.number("alpha", 1),
                            node.number("beta", 1));
  const auto parameter = [&](std::string_view name) {
    return node.has(name) ? std::span(&node.get<double>(name), 1) : std::span<const double>();
  };
  return activated(node, y, parameter("activation_alpha"), parameter("activation_beta"));
}

Results fused_matmul(const NodeContext& node) {
  const Value a = factor(node, 0, "A");
  return ops::matmul(a, factor(node, 1, "B")) * node.number("alpha", 1);
}

constexpr auto microsoft_fused_table = std::to_array<Operator>({
    {"BiasGelu", "", gelu<false>},
    {"EmbedLayerNormalization", "epsilon mask_index_type", embed_layer_norm},
    {"FastGelu", "", gelu<true>},
    {"FusedConv", "activation activation_params auto_pad dilations group kernel_shape pads strides",
     fused_conv},
    {"FusedGemm", "activation activation_alpha activation_beta alpha beta transA transB",
     fused_gemm},
    {"FusedMatMul", "alpha transA transB transBatchA transBatchB", fused_matmul},
    {"Gelu", "", gelu<false>},
    {"QuickGelu", "alpha", quick_gelu},
    {"SkipLayerNormalization", "epsilon", skip_layer_norm<false>},
    {"SkipSimplifiedLayerNormalization", "epsilon", skip_layer_norm<true>},
});

}  // namespace

std::span<const Operator> microsoft_fused_operators() { return microsoft_fused_table; }

}  // namespace foveal::onnx
