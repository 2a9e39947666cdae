#include "ops/random.h"

#include <atomic>
#include <limits>
#include <numbers>
#include <numeric>
#include <random>
#include <unordered_map>
#include <utility>

#include "ops/checks.h"
#include "ops/elementwise.h"
#include "ops/movement.h"

namespace foveal::ops {
namespace {

/// SplitMix64. The standard's distributions differ from one library to the next.
class Generator {
 public:
  explicit Generator(uint64_t state) : state_(state) {}

  uint64_t next() {
    uint64_t bits = state_ += 0x9e3779b97f4a7c15;
    bits = (bits ^ (bits >> 30U)) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ (bits >> 27U)) * 0x94d049bb133111eb;
    return bits ^ (bits >> 31U);
  }

  /// From 0 to `most`, both included.
  uint64_t up_to(uint64_t most) {
    if (most == UINT64_MAX) return next();
    while (true) {
      const __uint128_t product = static_cast<__uint128_t>(next()) * (most + 1);
      const auto fraction = static_cast<uint64_t>(product);
      if (fraction > most || fraction >= ~most % (most + 1)) return product >> 64U;
    }
  }

 private:
  uint64_t state_;
};

Value drawn(Program& program, const Type& type, Seed seed,
            std::function<void(Generator, const Tensor&)> fill) {
  const uint64_t key = seed.key ? *seed.key : std::random_device()();
  const auto runs = std::make_shared<std::atomic<uint64_t>>();
  const auto draw = [=, fill = std::move(fill)](std::span<const Tensor>,
                                                std::span<const Tensor> results) {
    fill(Generator(fingerprint_of(key, runs->fetch_add(seed.is_fixed ? 0 : 1))), results[0]);
  };
  return host(program, "random", draw, {}, {type}).front();
}

template <class T>
void fill_units(Generator generator, const Tensor& samples) {
  constexpr unsigned digits = std::numeric_limits<T>::digits;
  for (T& sample : samples.elements<T>()) {
    sample = static_cast<T>(static_cast<int64_t>(generator.next() >> (64 - digits))) /
             static_cast<T>(uint64_t{1} << digits);
  }
}

/// In [0, 1), of the type that arithmetic on `type` runs in.
Value unit_samples(Program& program, const Type& type, Seed seed) {
  require(is_float(type.dtype), "expected a float type, got {}", type.dtype);
  const DType wide = info(type.dtype).compute;
  return drawn(program, {wide, type.shape}, seed,
               wide == DType::f64 ? fill_units<double> : fill_units<float>);
}

/// The first steps of a Fisher-Yates shuffle of 0 to `most`, which stores only what has moved.
void fill_distinct(Generator generator, uint64_t most, std::span<uint64_t> samples) {
  std::unordered_map<uint64_t, uint64_t> moved;
  const auto at = [&](uint64_t place) -> uint64_t& {
    return moved.try_emplace(place, place).first->second;
  };
  for (uint64_t place = 0; place < samples.size(); ++place) {
    const uint64_t first = at(place);
    samples[place] = std::exchange(at(place + generator.up_to(most - place)), first);
  }
}

}  // namespace

Value random_uniform(Program& program, const Type& type, double low, double high, Seed seed) {
  const Value samples =
      cast(affine(unit_samples(program, type, seed), high - low, low), type.dtype);
  // Rounding can reach the upper bound.
  return where(equal(samples, high), low, samples);
}

Value random_normal(Program& program, const Type& type, double mean, double deviation, Seed seed) {
  // The Box-Muller transform, which gives two samples for each two.
  type.check();
  const std::vector<Value> units =
      unstack(unit_samples(program, {type.dtype, {2, ceil_div(type.size(), 2)}}, seed), 0);
  const Value radius = affine(sqrt(-2 * log(1 - units[0])), deviation);
  const Value angle = units[1] * (2 * std::numbers::pi);
  const auto half = [&](ScalarFn fn) {
    return cast(affine(radius * pointwise(fn, angle), 1, mean), type.dtype);
  };
  return reshape(slice(concat({{half(ScalarFn::cos), half(ScalarFn::sin)}}, 0), 0, 0, type.size()),
                 type.shape);
}

Value random_integers(Program& program, const Type& type, int64_t low, int64_t high, bool distinct,
                      Seed seed) {
  const uint64_t most = static_cast<uint64_t>(high) - static_cast<uint64_t>(low);
  require(low <= high &&
              (!distinct || type.size() == 0 || static_cast<uint64_t>(type.size() - 1) <= most),
          "cannot draw {} integers from {} to {}", type.size(), low, high);
  const auto fill = [=](Generator generator, const Tensor& result) {
    const std::span samples = result.elements<uint64_t>();
    if (distinct) fill_distinct(generator, most, samples);
    for (uint64_t& sample : samples) sample = (distinct ? sample : generator.up_to(most)) + low;
  };
  return cast(drawn(program, {DType::i64, type.shape}, seed, fill), type.dtype);
}

Value random_shuffle(Value x, Seed seed) {
  const auto fill = [](Generator generator, const Tensor& result) {
    const std::span order = result.elements<int64_t>();
    std::iota(order.begin(), order.end(), 0);
    for (size_t i = 1; i < order.size(); ++i) std::swap(order[i], order[generator.up_to(i)]);
  };
  return gather(x, drawn(x.program(), {DType::i64, {x.dim(0)}}, seed, fill), 0);
}

Value bernoulli(Value probabilities, Seed seed) {
  const Value wide = to_floats(probabilities);
  return unit_samples(wide.program(), wide.type(), seed) < wide;
}

Value multinomial(Value logits, int64_t count, Seed seed) {
  require_rank(logits, "the logits", 2);
  const int64_t batch = logits.dim(0), classes = logits.dim(1);
  require(classes > 0, "expected at least one class, got shape {}", logits.shape());
  const Value wide = to_floats(logits);
  const Value weights = exp(wide - reduce(ScalarFn::max, wide, {1}));
  const Value totals = cumulative(ScalarFn::add, cast(weights, DType::f64), 1);
  const Value targets = unit_samples(logits.program(), {DType::f64, {batch, count}}, seed) *
                        slice(totals, 1, classes - 1, classes);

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
  const Value kept = 1 - cast(ratio, info(x.dtype()).compute);
  const Value mask = bernoulli(broadcast(kept, x.shape()), seed);
  return {dropout_by_mask(x, ratio, mask), mask};
}

Value dropout_by_mask(Value x, Value ratio, Value mask) {
  const Value wide = widen(x);
  return cast(where(mask, wide / (1 - cast(ratio, wide.dtype())), 0), x.dtype());
}

}  // namespace foveal::ops
