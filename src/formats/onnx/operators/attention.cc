#include "ops/attention.h"

#include <array>
#include <cmath>

#include "formats/onnx/operators/adapter.h"
#include "formats/onnx/operators/attention.h"
#include "graph/lowering.h"
#include "ops/arithmetic.h"
#include "ops/checks.h"
#include "ops/composites.h"
#include "ops/elementwise.h"
#include "ops/movement.h"

namespace foveal::onnx {
namespace {

/// [B, H, S, D], from that or from [B, S, H * D] and the attribute that counts the heads.
Value with_heads(const NodeContext& node, Value x, std::string_view attribute) {
  if (x.rank() == 3) return ops::split_heads(x, node.get<int64_t>(attribute));
  ops::require_rank(x, "a tensor with separate heads", 4);
  return x;
}

Value in_layout_of(Value input, Value heads) {
  return input.rank() == 3 ? ops::merge_heads(heads) : heads;
}

/// At least the precision that the attribute asks for.
DType working_type(const NodeContext& node) {
  const DType own = info(node.input(0).dtype()).compute;
  return dtype_attribute(node, "softmax_precision", own) == DType::f64 ? DType::f64 : own;
}

Value attention_bias(const NodeContext& node, int64_t queries, int64_t keys, int64_t past) {
  ops::ScoreBias bias(working_type(node));
  if (const Value mask = node.optional(3)) {
    // Keys past the end of the mask are hidden.
    const bool is_boolean = mask.dtype() == DType::boolean;
    const Value terms = is_boolean ? mask : cast(mask, working_type(node));
    const Dims none = Dims::filled(mask.rank(), 0);
    const Value whole = mask.rank() == 0
                            ? terms
                            : pad(terms, scalar_like(terms, is_boolean ? 0 : -HUGE_VAL), none,
                                  none.with(-1, keys - mask.dim(-1)));
    is_boolean ? bias.allow(whole) : bias.add(whole);
  }
  Value offset = ops::full(node.program(), {DType::i64, {}}, static_cast<double>(past));
  if (const Value counts = node.optional(6)) {
    bias.allow(ops::within_counts(counts, keys));
    if (!node.optional(4))
      offset = reshape(counts, {counts.size(), 1, 1, 1}) - static_cast<double>(queries);
  }
  const int64_t before = node.integer("left_window_size", -1);
  const int64_t after = node.flag("is_causal") ? 0 : node.integer("right_window_size", -1);
  if (before >= 0 || after >= 0) bias.allow(ops::within_band(offset, queries, keys, before, after));
  return bias.sum();
}

Results attention(const NodeContext& node) {
  const Value query = with_heads(node, node.input(0), "q_num_heads");
  const Value past = node.optional(4);
  const Value keys = after_past(past, with_heads(node, node.input(1), "kv_num_heads"));
  const Value values =
      after_past(node.optional(5), with_heads(node, node.input(2), "kv_num_heads"));
  const ops::AttentionOptions options{
      .scale = node.has("scale") ? std::optional(node.get<double>("scale")) : std::nullopt,
      .softcap = node.number("softcap", 0),
      .bias = attention_bias(node, query.dim(2), keys.dim(2), past ? past.dim(2) : 0),
      .guards_hidden_rows = node.optional(3) || node.optional(6) || node.has("left_window_size")};
  const DType wide = working_type(node);
  const ops::AttentionStages stages =
      ops::multi_head_attention(cast(query, wide), cast(keys, wide), cast(values, wide), options);

  const std::array shown{stages.scaled, stages.capped, stages.biased, stages.weights};
  const int64_t mode = node.integer("qk_matmul_output_mode", 0);
  require(mode >= 0 && mode < std::ssize(shown),
          "attribute 'qk_matmul_output_mode': unknown value {}", mode);
  return {in_layout_of(node.input(0), cast(stages.output, query.dtype())), keys, values,
          cast(shown[mode], query.dtype())};
}

/// `x` passed through the graph that the attribute `name` holds, if any.
Value modified(const NodeContext& node, std::string_view name, Value x) {
  if (!node.has(name)) return x;
  const Graph& graph = *node.get<std::shared_ptr<const Graph>>(name);
  const Value input = cast(x, dtype_attribute(node, "softmax_precision", x.dtype()));
  const std::vector<Item> outputs =
      node.lowering().lower_subgraph(graph, {{Item(input)}}, node.program());
  const Value* output = outputs.size() == 1 ? std::get_if<Value>(outputs.data()) : nullptr;
  if (output == nullptr || output->type() != input.type()) {
    fail("attribute '{}': expected a graph that gives one {}", name, input.type());
  }
  return cast(*output, x.dtype());
}

Results flex_attention(const NodeContext& node) {
  const auto wide = [&](int index) { return cast(node.input(index), working_type(node)); };
  const ops::AttentionStages stages =
      ops::multi_head_attention(wide(0), wide(1), wide(2), {nonzero_scale(node)});
  const Value weights = ops::softmax(modified(node, "score_mod", stages.scaled), -1);
  return cast(ops::attend(modified(node, "prob_mod", weights), wide(2)), node.input(0).dtype());
}

Results rotary_embedding(const NodeContext& node) {
  const Value x = with_heads(node, node.input(0), "num_heads");
  const auto table = [&](int index) {
    return node.optional(3) ? gather(node.input(index), node.input(3), 0) : node.input(index);
  };
  const int64_t turned = node.integer("rotary_embedding_dim", 0);
  const int64_t pairs = (turned == 0 ? x.dim(3) : turned) / 2;
  require(node.input(1).dim(-1) == pairs, "expected {} cosines for each position, got {}", pairs,
          node.input(1).dim(-1));
  return in_layout_of(node.input(0),
                      ops::rotary_embedding(x, table(1), table(2), node.flag("interleaved")));
}

Results linear_attention(const NodeContext& node) {
  using Needs = std::pair<bool, bool>;
  const auto needs = choice<Needs>(node, "update_rule",
                                   {{"gated_delta", {true, true}},
                                    {"gated", {true, false}},
                                    {"delta", {false, true}},
                                    {"linear", {false, false}}});
  const Value state = node.optional(3), decay = node.optional(4), rate = node.optional(5);
  require(needs == Needs(decay, rate), "the inputs decay and beta do not fit the update rule '{}'",
          node.text("update_rule", "gated_delta"));

  const auto heads = [](Value x, int64_t count) {
    return x ? ops::split_heads(widen(x), count) : x;
  };
  const int64_t key_heads = node.get<int64_t>("kv_num_heads");
  const int64_t value_heads =
      node.flag("v_num_heads") ? node.get<int64_t>("v_num_heads") : key_heads;
  const Value query = heads(node.input(0), node.get<int64_t>("q_num_heads"));
  const ops::LinearAttentionResults results = ops::linear_attention(
      query, heads(node.input(1), key_heads), heads(node.input(2), value_heads),
      state ? cast(state, query.dtype()) : state, heads(decay, value_heads),
      heads(rate, rate && rate.dim(-1) == 1 ? 1 : value_heads), node.has_output(2));

  const DType dtype = node.input(0).dtype();
  const DType state_dtype = state ? state.dtype() : dtype;
  const double scale =
      nonzero_scale(node).value_or(1 / std::sqrt(static_cast<double>(query.dim(3))));
  return {cast(ops::merge_heads(results.output) * scale, dtype), cast(results.state, state_dtype),
          results.states ? cast(results.states, state_dtype) : Value()};
}

Results causal_conv_with_state(const NodeContext& node) {
  const Value x = node.input(0), weights = node.input(1);
  ops::require_rank(x, "the input", 3);
  ops::require_shape(weights, "the weights", {x.dim(1), 1, weights.dim(-1)});
  ops::require_shape(node.optional(2), "the bias", {x.dim(1)});
  const WindowAxis window{weights.dim(2), 1, node.integer("dilation", 1)};
  window.positions(x.dim(2));
  const Type history{x.dtype(), x.shape().with(2, window.span() - 1)};
  ops::require_shape(node.optional(3), "the state", history.shape);
  const Value whole =
      after_past(node.optional(3) ? node.input(3) : ops::zeros(node.program(), history), x);

  Value y =
      conv(ops::channels_last(widen(whole)), window_first(widen(weights)), {window}, x.dim(1));
  if (const Value bias = node.optional(2)) y = y + widen(bias);
  if (choice<bool>(node, "activation", {{"none", false}, {"silu", true}, {"swish", true}})) {
    y = pointwise(ScalarFn::silu, y);
  }
  return {cast(ops::channels_first(y), x.dtype()), slice(whole, 2, x.dim(2), whole.dim(2))};
}

constexpr auto attention_table = std::to_array<Operator>({
    {"Attention",
     "is_causal kv_num_heads left_window_size q_num_heads qk_matmul_output_mode "
     "right_window_size scale softcap softmax_precision",
     attention},
    {"CausalConvWithState", "activation dilation", causal_conv_with_state},
    {"LinearAttention", "chunk_size kv_num_heads q_num_heads scale update_rule v_num_heads",
     linear_attention},
    {"RotaryEmbedding", "interleaved num_heads rotary_embedding_dim", rotary_embedding},
});

constexpr auto preview_operators = std::to_array<Operator>({
    {"FlexAttention", "prob_mod scale score_mod softmax_precision", flex_attention},
});

}  // namespace

Value after_past(Value past, Value fresh) { return past ? concat({{past, fresh}}, 2) : fresh; }

std::optional<double> nonzero_scale(const NodeContext& node) {
  const double scale = node.number("scale", 0);
  return scale == 0 ? std::nullopt : std::optional(scale);
}

std::span<const Operator> attention_operators() { return attention_table; }
std::span<const Operator> preview_attention_operators() { return preview_operators; }

}  // namespace foveal::onnx
