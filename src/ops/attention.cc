#include "ops/attention.h"

#include <cmath>

#include "ops/arithmetic.h"
#include "ops/checks.h"
#include "ops/composites.h"
#include "ops/movement.h"
#include "ops/rearrange.h"
#include "ops/recurrent.h"

namespace foveal::ops {
namespace {

int64_t heads_per_group(int64_t heads, int64_t groups) {
  require(groups > 0 && heads % groups == 0, "{} heads do not divide into {} groups", heads,
          groups);
  return heads / groups;
}

/// [B, H, S, X] as [B, G, H / G * S, X], so that heads can share a matrix without copies of it.
Value grouped(Value x, int64_t groups) {
  return reshape(x, {x.dim(0), groups, heads_per_group(x.dim(1), groups) * x.dim(2), x.dim(3)});
}

/// [B, H, S, X] by [B, G, X, Y].
Value grouped_dot(Value x, Value shared) {
  return reshape(dot(grouped(x, shared.dim(1)), shared), x.shape().with(3, shared.dim(3)));
}

Value grouped_bias(Value bias, const Shape& scores, int64_t groups) {
  if (!bias || groups == scores[1]) return bias;
  const bool is_shared = bias.dim(1) == 1;
  const Shape full{bias.dim(0), is_shared ? scores[1] / groups : scores[1], scores[2], bias.dim(3)};
  return grouped(broadcast(bias, full), is_shared ? 1 : groups);
}

Value repeat_heads(Value x, int64_t heads) {
  return repeat_each(x, 1, heads_per_group(heads, x.dim(1)));
}

}  // namespace

Value split_heads(Value x, int64_t heads) {
  require_rank(x, "a tensor with packed heads", 3);
  require(heads > 0 && x.dim(2) % heads == 0, "{} features do not divide into {} heads", x.dim(2),
          heads);
  return swap_axes(reshape(x, {x.dim(0), x.dim(1), heads, x.dim(2) / heads}), 1, 2);
}

Value merge_heads(Value x) {
  return reshape(swap_axes(x, 1, 2), {x.dim(0), x.dim(2), x.dim(1) * x.dim(3)});
}

Value within_band(Value offset, int64_t queries, int64_t keys, int64_t before, int64_t after) {
  Program& program = offset.program();
  const Value ahead = iota(program, keys) - (positions(program, queries, 0, 2) + offset);
  const auto at_most = [&](Value distance, int64_t bound) {
    return bound < 0 ? full(program, {DType::boolean, {}}, 1)
                     : distance <= static_cast<double>(bound);
  };
  return before < 0 ? at_most(ahead, after) : at_most(-ahead, before) & at_most(ahead, after);
}

Value within_counts(Value counts, int64_t keys) {
  return iota(counts.program(), keys) < reshape(cast(counts, DType::i64), {counts.size(), 1, 1, 1});
}

void ScoreBias::add(Value term) {
  if (term) sum_ = sum_ ? sum_ + cast(term, dtype_) : cast(term, dtype_);
}

void ScoreBias::allow(Value allowed, double penalty) {
  add(where(cast(allowed, DType::boolean), zeros(allowed.program(), {dtype_, {}}), penalty));
}

AttentionStages multi_head_attention(Value query, Value keys, Value values,
                                     const AttentionOptions& options) {
  require_rank(query, "the queries", 4);
  require_rank(keys, "the keys", 4);
  require_rank(values, "the values", 4);
  require_shape(keys, "the keys", {query.dim(0), keys.dim(1), keys.dim(2), query.dim(3)});
  require_shape(values, "the values", keys.shape().with(3, values.dim(3)));
  const int64_t groups = keys.dim(1);
  const Shape scores = query.shape().with(3, keys.dim(2));
  const double scale = options.scale.value_or(1 / std::sqrt(static_cast<double>(query.dim(3))));
  const Value columns = swap_axes(keys, 2, 3);

  Value bias = options.bias;
  Value is_hidden;
  if (bias) {
    require(broadcast_shapes(bias.shape(), scores) == scores,
            "a mask or bias of shape {} does not fit scores of shape {}", bias.shape(), scores);
    bias = unsqueeze(bias, Dims::range(0, 4 - bias.rank()));
    if (options.guards_hidden_rows) {
      is_hidden = equal(reduce(ScalarFn::max, bias, {3}), identity_of(ScalarFn::max, bias.dtype()));
    }
  }
  const auto guarded = [&](Value x) { return is_hidden ? where(is_hidden, 0, x) : x; };

  AttentionStages stages;
  stages.scaled = grouped_dot(query, columns) * scale;
  const double cap = options.softcap;
  stages.capped = cap > 0 ? tanh(stages.scaled / cap) * cap : stages.scaled;
  stages.biased = bias ? stages.capped + bias : stages.capped;
  stages.weights = guarded(softmax(stages.biased, 3));
  if (cap > 0) {
    stages.output = attend(stages.weights, values);
  } else {
    // A hidden row is unmasked and then dropped, since its NaN would reach the values' gradient.
    const Value fused = attention(grouped(query, groups), columns, values,
                                  grouped_bias(guarded(bias), scores, groups), scale);
    stages.output = guarded(reshape(fused, query.shape().with(3, values.dim(3))));
  }
  return stages;
}

Value attend(Value weights, Value values) { return grouped_dot(weights, values); }

Value rotary_embedding(Value x, Value cosines, Value sines, bool interleaved) {
  require_rank(x, "the input", 4);
  require_rank(cosines, "the cosines", 3);
  const int64_t pairs = cosines.dim(2);
  require_shape(cosines, "the cosines", {cosines.dim(0) == 1 ? 1 : x.dim(0), x.dim(2), pairs});
  require_shape(sines, "the sines", cosines.shape());
  require(pairs <= x.dim(3) / 2, "cannot turn {} pairs of {} features", pairs, x.dim(3));

  const int within_pair = interleaved ? 4 : 3;
  const Shape paired = x.shape().slice(0, 3) + (interleaved ? Shape{pairs, 2} : Shape{2, pairs});
  const std::vector<Value> parts = unstack(reshape(slice(x, 3, 0, 2 * pairs), paired), within_pair);
  const Value cos = unsqueeze(cosines, {1});
  const Value sin = unsqueeze(sines, {1});
  const Value turned =
      stack({{parts[0] * cos - parts[1] * sin, parts[0] * sin + parts[1] * cos}}, within_pair);
  return concat({{reshape(turned, x.shape().with(3, 2 * pairs)), slice(x, 3, 2 * pairs, x.dim(3))}},
                3);
}

LinearAttentionResults linear_attention(Value query, Value keys, Value values, Value state,
                                        Value decay, Value rate, bool keeps_states) {
  require_rank(values, "the values", 4);
  require_rank(query, "the queries", 4);
  const int64_t batch = values.dim(0), groups = values.dim(1), tokens = values.dim(2);
  const int64_t heads = std::max(query.dim(1), groups);
  const Shape memory{batch, groups, query.dim(3), values.dim(3)};
  require_shape(query, "the queries", {batch, query.dim(1), tokens, memory[2]});
  require_shape(keys, "the keys", query.shape().with(1, keys.dim(1)));
  require_shape(state, "the state", memory);

  // Each token's element is [B, heads, 1, X].
  const auto by_token = [](Value x) { return unsqueeze(move_axis(x, 2, 0), {3}); };
  std::vector<Value> sequences{by_token(repeat_heads(query, heads)),
                               by_token(repeat_heads(keys, groups)), by_token(values)};
  if (decay) sequences.push_back(swap_axes(by_token(exp(decay)), 3, 4));
  if (rate) sequences.push_back(by_token(rate));
  for (const Value sequence : sequences) {
    require(sequence.dim(0) == tokens, "expected {} tokens, got {}", tokens, sequence.dim(0));
  }

  const Value initial = state ? state : zeros(values.program(), {values.dtype(), memory});
  const LoopResults run = over_time(sequences, {{initial}}, [&](auto token, auto carried) {
    const Value kept = decay ? carried[0] * token[3] : carried[0];
    const Value written = rate ? token.back() * (token[2] - dot(token[1], kept)) : token[2];
    const Value next = kept + swap_axes(token[1], 2, 3) * written;
    LoopStep step{{}, {next}, {grouped_dot(token[0], next)}};
    if (keeps_states) step.emitted.push_back(next);
    return step;
  });
  return {move_axis(squeeze(run.stacked[0], {3}), 0, 2), run.carried[0],
          keeps_states ? swap_axes(run.stacked[1], 0, 1) : Value()};
}

}  // namespace foveal::ops
