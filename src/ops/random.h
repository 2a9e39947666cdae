#pragma once

#include <optional>

#include "ir/primitives.h"

/// Random numbers. Every run draws new ones; with a seed, the series of runs can be repeated.
namespace foveal::ops {

using Seed = std::optional<uint64_t>;

Value random_uniform(Program& program, const Type& type, double low, double high, Seed seed);
Value random_normal(Program& program, const Type& type, double mean, double deviation, Seed seed);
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

}  // namespace foveal::ops
