#include <array>

#include "formats/onnx/operators/adapter.h"
#include "formats/onnx/operators/attention.h"
#include "ops/attention.h"
#include "ops/checks.h"
#include "ops/elementwise.h"
#include "ops/indexing.h"
#include "ops/linear.h"
#include "ops/movement.h"
#include "ops/quantization.h"

namespace foveal::onnx {
namespace {

/// Each is [B, heads, tokens, features].
struct Heads {
  Value query, keys, values;
};

/// Which keys `mask` allows. It holds [B] ends, [2 * B] ends and then starts, or flags of shape
/// [B, N] or [B, S, N].
Value allowed_by(Value mask, int64_t batch, int64_t keys) {
  if (mask.rank() == 2) return ops::unsqueeze(mask > 0, {1, 2});
  if (mask.rank() == 3) return ops::unsqueeze(mask > 0, {1});
  if (mask.shape() == Shape{batch}) return ops::within_counts(mask, keys);
  if (mask.shape() != Shape{2 * batch})
    fail(ErrorCode::unsupported, "a mask of shape {} is not supported", mask.shape());
  const std::vector<Value> bounds = ops::split(mask, 0, 2);
  const Value before_end = ops::within_counts(bounds[0], keys);
  return before_end & ops::logical_not(ops::within_counts(bounds[1], keys));
}

Value attended(const Heads& heads, const ops::AttentionOptions& options) {
  const Value query = widen(heads.query), keys = widen(heads.keys);
  const Value output = ops::multi_head_attention(query, keys, widen(heads.values), options).output;
  return cast(ops::merge_heads(output), heads.query.dtype());
}

/// The first `past` of the keys came before the queries. `mask` and `extra` are optional.
Value masked_attention(const NodeContext& node, const Heads& heads, Value past, Value mask,
                       Value extra) {
  const int64_t keys = heads.keys.dim(2);
  ops::ScoreBias bias(info(heads.query.dtype()).compute);
  bias.add(extra);
  if (mask)
    bias.allow(allowed_by(mask, heads.query.dim(0), keys),
               node.number("mask_filter_value", -10000));
  if (node.flag("unidirectional") && heads.query.dim(2) > 1) {
    const Value offset =
        ops::full(node.program(), {DType::i64, {}}, past ? static_cast<double>(past.dim(-2)) : 0);
    bias.allow(ops::within_band(offset, heads.query.dim(2), keys, -1, 0));
  }
  return attended(heads, {.scale = nonzero_scale(node), .bias = bias.sum()});
}

/// `projected` is [B, S, queries | keys | values], and `past` is [2, B, H, tokens, features].
Results self_attention(const NodeContext& node, Value projected, Value mask, Value past,
                       Value extra) {
  refuse_flags(node, {"do_rotary", "past_present_share_buffer"});
  const std::span sizes = list_attribute<int64_t>(node, "qkv_hidden_sizes");
  const std::vector<Value> parts =
      sizes.empty() ? ops::split(projected, -1, 3) : ops::split(projected, -1, sizes);
  require(parts.size() == 3, "attribute 'qkv_hidden_sizes': expected 3 values, got {}",
          parts.size());
  const auto part = [&](int index) {
    const Value fresh = ops::split_heads(parts[index], node.get<int64_t>("num_heads"));
    return index > 0 && past ? after_past(ops::take(past, 0, index - 1), fresh) : fresh;
  };
  const Heads heads{part(0), part(1), part(2)};
  return {masked_attention(node, heads, past, mask, extra),
          node.has_output(1) ? ops::stack({{heads.keys, heads.values}}, 0) : Value()};
}

Results packed_attention(const NodeContext& node) {
  const Value projected = ops::bias_add(dot(node.input(0), node.input(1)), node.optional(2));
  return self_attention(node, projected, node.optional(3), node.optional(4), node.optional(5));
}

Results quantized_attention(const NodeContext& node) {
  const Value product = ops::real_matmul(node.input(0), {node.input(3), node.optional(6)},
                                         node.input(1), {node.input(4), node.optional(7)});
  const Value bias = node.input(2);
  return self_attention(node, ops::bias_add(cast(product, bias.dtype()), bias), node.optional(5),
                        node.optional(8), {});
}

/// The query, key and value of MultiHeadAttention, out of the forms [B, S, H, 3 or 2, D] that pack
/// several into one input.
std::vector<Value> unpacked_inputs(const NodeContext& node) {
  std::vector<Value> inputs;
  for (int index = 0; inputs.size() < 3; ++index) {
    const Value x = node.input(index);
    if (x.rank() != 5) {
      inputs.push_back(x);
      continue;
    }
    for (const Value part : ops::unstack(x, 3))
      inputs.push_back(reshape(part, {x.dim(0), x.dim(1), x.dim(2) * x.dim(4)}));
  }
  require(inputs.size() == 3, "expected a query, a key and a value, got {} parts", inputs.size());
  return inputs;
}

Results multi_head_attention(const NodeContext& node) {
  refuse_inputs(node, 8, {"past_sequence_length", "cache_indirection"});
  std::vector<Value> inputs = unpacked_inputs(node);
  ops::require_rank(inputs[0], "the query", 3);
  for (int64_t at = 0; Value & x : inputs) {
    // Keys and values whose heads are apart come from a cache, and have their bias already.
    if (x.rank() == 4) continue;
    if (const Value bias = node.optional(3)) x = x + slice(bias, 0, at, at + x.dim(-1));
    at += x.dim(-1);
    x = ops::split_heads(x, node.get<int64_t>("num_heads"));
  }
  const Heads heads{inputs[0], after_past(node.optional(6), inputs[1]),
                    after_past(node.optional(7), inputs[2])};
  return {masked_attention(node, heads, node.optional(6), node.optional(4), node.optional(5)),
          heads.keys, heads.values};
}

Heads grouped_heads(const NodeContext& node) {
  const int64_t heads = node.get<int64_t>("num_heads"), groups = node.get<int64_t>("kv_num_heads");
  if (node.optional(1) && node.input(1).size() > 0) {
    return {ops::split_heads(node.input(0), heads), ops::split_heads(node.input(1), groups),
            ops::split_heads(node.input(2), groups)};
  }
  const Value packed = ops::split_heads(node.input(0), checked_add(heads, checked_mul(2, groups)));
  const std::vector<Value> parts = ops::split(packed, 1, {{heads, groups, groups}});
  return {parts[0], parts[1], parts[2]};
}

/// A cache of `length` tokens, in which `fresh` follows the first `starts` [B] of `past`.
Value updated_cache(Value past, Value fresh, Value starts, int64_t length) {
  Value cache = ops::zeros(fresh.program(), {fresh.dtype(), fresh.shape().with(2, length)});
  if (past) {
    const Value padded =
        ops::pad(past, {0, 0, 0, 0}, {0, 0, length - past.dim(2), 0}, ops::PadMode::constant);
    cache = select(ops::swap_axes(ops::within_counts(starts, length), 2, 3), padded, cache);
  }
  return ops::scatter_runs(cache, fresh, starts, 2, false);
}

Value turned(Value x, Value cosines, Value sines, Value places, bool interleaved) {
  const Value picked = gather(cosines, places, 0);
  return ops::rotary_embedding(x, picked, gather(sines, places, 0), interleaved);
}

Results group_query_attention(const NodeContext& node) {
  refuse_flags(node, {"smooth_softmax", "qk_output"});
  refuse_inputs(
      node, 11,
      {"head_sink", "k_scale", "v_scale", "q_norm_weight", "k_norm_weight", "query_seqlens"});
  Heads heads = grouped_heads(node);
  const int64_t batch = heads.query.dim(0), queries = heads.query.dim(2);
  const Value past = node.optional(3);
  const Value total = cast(reshape(node.input(6), {}), DType::i64);
  // A cache of a fixed size keeps one plan while it fills.
  const int64_t length =
      fetch_integer(ops::maximum(total, past ? static_cast<double>(past.dim(2)) : 0));
  const Value counts = cast(reshape(node.input(5), {batch}), DType::i64) + 1;
  // The first prompts are padded at their ends; later tokens end at the count.
  const Value starts = ops::maximum(counts - static_cast<double>(queries), 0);

  if (node.flag("do_rotary")) {
    const Value places = node.optional(9)
                             ? node.input(9)
                             : ops::unsqueeze(starts, {1}) + iota(node.program(), queries);
    for (Value* x : {&heads.query, &heads.keys}) {
      *x = turned(*x, node.input(7), node.input(8), places, node.flag("rotary_interleaved"));
    }
  }
  heads.keys = updated_cache(past, heads.keys, starts, length);
  heads.values = updated_cache(node.optional(4), heads.values, starts, length);

  ops::ScoreBias bias(info(heads.query.dtype()).compute);
  if (const Value extra = node.optional(10)) {
    bias.add(
        ops::pad(extra, {0, 0, 0, 0}, {0, 0, 0, length - extra.dim(-1)}, ops::PadMode::constant));
  }
  const int64_t window = node.integer("local_window_size", -1);
  const Value band = ops::within_band(reshape(starts, {batch, 1, 1, 1}), queries, length,
                                      window > 0 ? window - 1 : -1, 0);
  bias.allow(band & ops::within_counts(counts, length));
  const ops::AttentionOptions options{nonzero_scale(node), node.number("softcap", 0), bias.sum(),
                                      window > 0};
  return {attended(heads, options), heads.keys, heads.values};
}

Results microsoft_rotary_embedding(const NodeContext& node) {
  refuse_flags(node, {"is_packed_batching"});
  if (node.number("scale", 1) != 1)
    fail(ErrorCode::unsupported, "attribute 'scale' is not supported");
  const Value input = node.input(0), cosines = node.input(2);
  const int64_t given = node.integer("num_heads", 0);
  const int64_t heads =
      given > 0 ? given : input.dim(-1) / std::max<int64_t>(2 * cosines.dim(1), 1);
  const Value x = input.rank() == 3 ? ops::split_heads(input, heads) : input;
  // A single number is the place of the first token.
  const Value places = node.input(1).rank() == 2
                           ? node.input(1)
                           : reshape(node.input(1), {1, 1}) + iota(node.program(), x.dim(2));
  const Value y = turned(x, cosines, node.input(3), places, node.flag("interleaved"));
  return input.rank() == 3 ? ops::merge_heads(y) : y;
}

constexpr auto microsoft_attention_table = std::to_array<Operator>({
    {"Attention",
     "do_rotary mask_filter_value num_heads past_present_share_buffer qkv_hidden_sizes scale "
     "unidirectional",
     packed_attention},
    {"GroupQueryAttention",
     "do_rotary kv_num_heads local_window_size num_heads qk_output rotary_interleaved scale "
     "smooth_softmax softcap",
     group_query_attention},
    {"MultiHeadAttention", "mask_filter_value num_heads scale unidirectional",
     multi_head_attention},
    {"QAttention",
     "do_rotary mask_filter_value num_heads past_present_share_buffer scale unidirectional",
     quantized_attention},
    {"RotaryEmbedding", "interleaved is_packed_batching num_heads rotary_embedding_dim scale",
     microsoft_rotary_embedding},
});

}  // namespace

std::span<const Operator> microsoft_attention_operators() { return microsoft_attention_table; }

}  // namespace foveal::onnx
