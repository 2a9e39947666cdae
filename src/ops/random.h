#pragma once

#include <optional>

#include "ir/primitives.h"

/// Random numbers.
namespace foveal::ops {

struct Seed {
  std::optional<uint64_t> key = {};  ///< With one, the series of runs can be repeated.
  bool is_fixed = false;  ///< Every run draws the same numbers, where it otherwise draws new ones.
};

Value random_uniform(Program& program, const Type& type, double low, double high, Seed seed);
Value random_normal(Program& program, const Type& type, double mean, double deviation, Seed seed);
/// From `low` to `high`, both included. If `distinct`, none repeats.
Value random_integers(Program& program, const Type& type, int64_t low, int64_t high, bool distinct,
                      Seed seed);
/// The slices of the first axis, in a random order.
Value random_shuffle(Value x, Seed seed);
/// Booleans, each true with its own probability.
Value bernoulli(Value probabilities, Seed seed);
/// int64 [B, count]: classes drawn by the unnormalised log-probabilities `logits` [B, classes].
Value multinomial(Value logits, int64_t count, Seed seed);

struct Dropped {
  Value y;
  Value mask;  ///< True for the elements that were kept.
};
/// Zeroes each element with the probability `ratio`, and scales the rest to keep the mean.
Dropped dropout(Value x, Value ratio, Seed seed);
/// The same, for a mask that is given.
Value dropout_by_mask(Value x, Value ratio, Value mask);

}  // namespace foveal::ops
