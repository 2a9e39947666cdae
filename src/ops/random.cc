#include "ops/random.h"

#include <atomic>
#include <numbers>
#include <random>

#include "ops/checks.h"
#include "ops/elementwise.h"
#include "ops/movement.h"

namespace foveal::ops {
namespace {

/// float64 in [0, 1).
Value unit_samples(Program& program, const Shape& shape, Seed seed) {
  const uint64_t key = seed ? *seed : std::random_device()();
  const auto runs = std::make_shared<std::atomic<uint64_t>>();
  const auto draw = [key, runs](std::span<const Tensor>, std::span<const Tensor> results) {
    std::mt19937_64 generator(fingerprint_of(key, runs->fetch_add(1)));
    // The standard's distributions differ from one library to the next; its generators do not.
    for (double& sample : results[0].elements<double>()) {
      sample = static_cast<double>(generator() >> 11U) * 0x1p-53;
    }
  };
  return host(program, "random", draw, {}, {{DType::f64, shape}}).front();
}

Value as_floats(Value samples, DType dtype) {
  require(is_float(dtype), "expected a float type, got {}", dtype);
  return cast(samples, dtype);
}

}  // namespace

Value random_uniform(Program& program, const Type& type, double low, double high, Seed seed) {
  const Value samples =
      as_floats(unit_samples(program, type.shape, seed) * (high - low) + low, type.dtype);
  // Rounding to a narrower type can reach the upper bound.
  return where(equal(samples, high), low, samples);
}

Value random_normal(Program& program, const Type& type, double mean, double deviation, Seed seed) {
  // The Box-Muller transform.
  const std::vector<Value> samples = unstack(unit_samples(program, Shape{2} + type.shape, seed), 0);
  const Value radius = sqrt(-2 * log(1 - samples[0]));
  const Value angle = samples[1] * (2 * std::numbers::pi);
  return as_floats(radius * pointwise(ScalarFn::cos, angle) * deviation + mean, type.dtype);
}

Value bernoulli(Value probabilities, Seed seed) {
  return unit_samples(probabilities.program(), probabilities.shape(), seed) <
         cast(probabilities, DType::f64);
}

Value multinomial(Value logits, int64_t count, Seed seed) {
  require_rank(logits, "the logits", 2);
  const int64_t batch = logits.dim(0), classes = logits.dim(1);
  require(classes > 0, "expected at least one class, got shape {}", logits.shape());
  const Value wide = cast(logits, DType::f64);
  const Value totals = cumulative(ScalarFn::add, exp(wide - reduce(ScalarFn::max, wide, {1})), 1);
  const Value targets =
      unit_samples(logits.program(), {batch, count}, seed) * slice(totals, 1, classes - 1, classes);

  // A binary search for the first class whose total is past the target.
  const Value flat = reshape(totals, {totals.size()});
  const Value row = positions(logits.program(), batch, 0, 2) * static_cast<double>(classes);
  Value found = zeros(logits.program(), {DType::i64, targets.shape()});
  for (int64_t left = classes; left > 1; left -= left / 2) {
    const int64_t half = left / 2;
    const Value next = found + static_cast<double>(half);
    found = where(gather(flat, row + next - 1, 0) <= targets, next, found);
  }
  return found;
}

Dropped dropout(Value x, Value ratio, Seed seed) {
  const Value wide = widen(x);
  const Value kept = 1 - cast(ratio, wide.dtype());
  const Value mask = bernoulli(broadcast(kept, x.shape()), seed);
  return {cast(where(mask, wide / kept, 0), x.dtype()), mask};
}

}  // namespace foveal::ops
