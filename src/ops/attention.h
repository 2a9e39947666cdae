#pragma once

#include <limits>
#include <optional>

#include "ir/primitives.h"

/// The parts of attention layers. B counts sequences, H heads, S queries and N keys; D and E are
/// the sizes of a key and of a value.
namespace foveal::ops {

/// [B, S, H * D] as [B, H, S, D], and back.
Value split_heads(Value x, int64_t heads);
Value merge_heads(Value x);

/// Whether query i, which stands at `offset` + i, has key j at most `before` places behind it and
/// `after` ahead. A negative bound is none. `offset` is int64, and broadcasts to the [..., S, N].
Value within_band(Value offset, int64_t queries, int64_t keys, int64_t before, int64_t after);
/// [B, 1, 1, N]: whether each key is among the first `counts`, which are [B].
Value within_counts(Value counts, int64_t keys);

/// Collects what is added to the scores. Every term broadcasts to [B, H, S, N].
class ScoreBias {
 public:
  explicit ScoreBias(DType dtype) : dtype_(dtype) {}

  /// Ignores a term that was left out.
  void add(Value term);
  /// Adds `penalty` wherever `allowed` is false.
  void allow(Value allowed, double penalty = -std::numeric_limits<double>::infinity());
  /// No value if nothing was added.
  Value sum() const { return sum_; }

 private:
  DType dtype_;
  Value sum_;
};

struct AttentionOptions {
  std::optional<double> scale;  ///< 1 / sqrt(D) if left out.
  double softcap = 0;           ///< If positive, scores become softcap * tanh(score / softcap).
  Value bias = {};
  /// A query whose bias is -infinity for every key then gives zeros instead of NaN.
  bool guards_hidden_rows = false;
};

/// Every stage is [B, H, S, N] but the last. Those that nobody reads cost nothing.
struct AttentionStages {
  Value scaled;
  Value capped;
  Value biased;
  Value weights;
  Value output;  ///< [B, H, S, E]
};

/// For [B, H, S, D], [B, G, N, D] and [B, G, N, E]. Each run of H / G heads shares keys and values.
AttentionStages multi_head_attention(Value query, Value keys, Value values,
                                     const AttentionOptions& options);
/// The weighted sums [B, H, S, E] of `values` [B, G, N, E], by `weights` [B, H, S, N].
Value attend(Value weights, Value values);

/// Turns pairs of the first 2 * R features of `x` [B, H, S, D] by the angles whose cosines and
/// sines are [B or 1, S, R]. A pair is two neighbours if `interleaved`, and otherwise lies R apart.
Value rotary_embedding(Value x, Value cosines, Value sines, bool interleaved);

struct LinearAttentionResults {
  Value output;  ///< [B, H, S, E]
  Value state;   ///< [B, G, D, E]
  Value states;  ///< [B, S, G, D, E], if asked for.
};

/// Keeps a matrix M, from `state`, for each of the G heads of `values`. For each token, M is scaled
/// by exp(decay), gains the outer product of k with v or, given `rate`, with rate * (v - k M), and
/// is read as q M. The heads of `query` and `keys` are shared as needed. `decay` is [B, G, S, D or
/// 1] and `rate` is [B, G or 1, S, 1]; both are optional, as is `state`.
LinearAttentionResults linear_attention(Value query, Value keys, Value values, Value state,
                                        Value decay, Value rate, bool keeps_states);

}  // namespace foveal::ops
