#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>

#include "ir/evaluate.h"
#include "ops/arithmetic.h"
#include "ops/composites.h"
#include "ops/elementwise.h"
#include "trial.h"

namespace foveal {
namespace {

using Values = std::vector<Value>;
using Fn = ScalarFn;

Tensor awkward_floats() {
  std::vector<float> values{0,
                            0.5F,
                            1,
                            1.5F,
                            2.5F,
                            88.5F,
                            1e-42F,
                            3e38F,
                            std::numeric_limits<float>::infinity(),
                            std::nanf("")};
  for (int step = -300; step < 160; ++step)
    values.push_back(std::exp2(static_cast<float>(step) / 9));
  for (size_t i = 0, count = values.size(); i < count; ++i) values.push_back(-values[i]);
  return Tensor::of({std::ssize(values)}, values);
}

TEST(CpuPointwise, EveryFunctionOverItsWholeRange) {
  const Tensor x = awkward_floats();
  const Tensor y = x.clone();
  std::ranges::rotate(y.elements<float>(), y.elements<float>().begin() + 3);
  for (auto fn = Fn::neg; fn < Fn::select; fn = static_cast<Fn>(static_cast<int>(fn) + 1)) {
    if (info(fn).domain == ScalarDomain::bits) continue;
    Trial t(0);
    const Value first = t.input(x);
    const Value result =
        info(fn).arity == 1 ? pointwise(fn, first) : pointwise(fn, first, t.input(y));
    const std::vector<double> actual = t.run({result}, 1).front().to_doubles();
    const std::vector<double> expected =
        evaluate(result.instruction(), std::vector{x, y}).front().to_doubles();
    // Near their zeros these are accurate beside their argument, not their result.
    const bool has_floor = fn == Fn::gelu || fn == Fn::sin || fn == Fn::cos || fn == Fn::hard_swish;
    for (size_t i = 0; i < actual.size(); ++i) {
      if (actual[i] == expected[i] || (std::isnan(actual[i]) && std::isnan(expected[i]))) continue;
      const float argument = x.elements<float>()[i];
      if (fn == Fn::gelu && std::isinf(argument) && actual[i] == 0) continue;
      // An exponential magnifies the last bit of its argument.
      const bool magnifies = fn == Fn::exp || fn == Fn::sigmoid || fn == Fn::silu;
      const double relative =
          1e-6 + (magnifies ? 1.2e-7 * std::min(std::abs(argument), 100.0F) : 0);
      const double floor = has_floor ? 4e-7 * std::min(std::abs(argument), 1.0F) : 1e-35;
      EXPECT_NEAR(actual[i], expected[i], relative * std::abs(expected[i]) + floor + 1e-40)
          << to_string(fn) << " of " << argument;
    }
  }
}

TEST(CpuPointwise, CastsOverTheirWholeRange) {
  for (const DType dtype : {DType::u8, DType::i8, DType::i32, DType::f16, DType::bf16}) {
    Trial t(0);
    const Value narrow = cast(t.input(awkward_floats()), dtype);
    t.check({narrow, cast(narrow, DType::f32)}, 1, 0);
  }
}

Shape any_shape(Trial& t) {
  Shape shape = Dims::filled(static_cast<int>(t.between(1, 4)), 1);
  for (int64_t& extent : shape) extent = t.one_of({1, 2, 3, 4, 6, 17});
  shape[t.between(0, shape.size() - 1)] = t.one_of({2, 5, 32, 50, 200});
  return shape;
}

Dims any_order(Trial& t, int rank) {
  Dims order = Dims::range(0, rank);
  for (int i = 1; i < rank; ++i) std::swap(order[i], order[t.between(0, i)]);
  return order;
}

Value any_movement(Trial& t, Value x) {
  const int rank = x.rank();
  const auto axis = static_cast<int>(t.between(0, rank - 1));
  const Dims none = Dims::filled(rank, 0);
  const Dims ones = Dims::filled(rank, 1);
  switch (t.between(0, 7)) {
    case 0: return reshape(x, x.shape().permuted(any_order(t, rank)));
    case 1: return slice(x, none.with(axis, x.dim(axis) - 1), x.shape(), ones.with(axis, -1));
    case 2: return slice(x, none, x.shape().with(axis, (x.dim(axis) + 1) / 2), ones.with(axis, 2));
    case 3: return concat({{x, t.coin() ? x : t.input(x.shape().with(axis, 1), x.dtype())}}, axis);
    case 4:
      return pad(x, scalar_like(x, 1), none.with(axis, t.between(0, 2)), none.with(0, 1),
                 ones.with(axis, t.between(1, 2)));
    case 5: return gather(x, t.constant(Tensor::of<int64_t>({3}, {-1, 0, x.dim(axis) / 2})), axis);
    default: return transpose(x, any_order(t, rank));
  }
}

TEST(CpuMovement, AnyViewsAndCopies) {
  check_trials(
      300,
      [](Trial& t) -> Values {
        const auto dtype = static_cast<DType>(t.one_of({1, 1, 1, 2, 5, 7}));
        Values values{t.input(any_shape(t), dtype)};
        for (int step = 0; step < 4; ++step) {
          const Value moved = any_movement(t, values.back());
          values.push_back(t.coin() ? moved : moved + 1);
        }
        return {values.back(), values[t.between(0, 4)]};
      },
      0);
}

/// Any exact function of `x` and of an earlier value or a literal.
Value any_exact_step(Trial& t, Value x, Value earlier) {
  const Value other = t.coin() ? cast(earlier, x.dtype())
                               : scalar_like(x, static_cast<double>(t.one_of({0, 1, 3, 7, 100})));
  const auto [a, b] = t.coin() ? std::pair(x, other) : std::pair(other, x);
  const auto any_of = [&](std::initializer_list<Fn> fns) {
    return fns.begin()[t.between(0, std::ssize(fns) - 1)];
  };
  switch (t.between(0, 8)) {
    case 0: return cast(x, static_cast<DType>(t.one_of({1, 1, 2, 2, 3, 4, 5, 6, 7, 10, 11, 12})));
    case 1: return pointwise(any_of({Fn::neg, Fn::abs}), x);
    case 2: return select(pointwise(any_of({Fn::less, Fn::less_equal, Fn::equal}), a, b), b, x);
    case 6: return ops::where(x < 0, x * other, x);
    case 3: return cast((a < b) ^ cast(earlier, DType::boolean), x.dtype()) + x;
    case 4:
      if (is_float(x.dtype())) return ops::from_floats(widen(x) * 37.5, DType::u8);
      return pointwise(any_of({Fn::bit_and, Fn::bit_or, Fn::shift_left, Fn::shift_right}), a, b);
    case 5:
      if (x.dtype() != DType::u8) return ops::abs_diff(a, b);
      return t.coin() ? ops::saturating_add(a, b) : ops::saturating_sub(a, ops::abs_diff(a, b));
    default: return pointwise(any_of({Fn::add, Fn::sub, Fn::mul, Fn::div, Fn::min, Fn::max}), a, b);
  }
}

TEST(CpuPointwise, ChainsOfAnyTypesAreExact) {
  check_trials(
      400,
      [](Trial& t) -> Values {
        const Shape shape{t.one_of({1, 3}), t.one_of({128, 131, 700, 1900})};
        const auto input = [&] {
          return t.input(t.noise(shape, static_cast<DType>(t.one_of({1, 2, 2, 3, 6, 10})), 60));
        };
        const auto narrower = [&] { return slice(input(), 1, 0, t.coin() ? 1 : shape[1]); };
        Values values{narrower(), input()};
        for (int64_t steps = t.one_of({1, 2, 5, 12}); steps > 0; --steps) {
          const Value earlier = values[t.between(0, std::ssize(values) - 1)];
          values.push_back(any_exact_step(t, values.back(), earlier));
        }
        return {values.back()};
      },
      0);
}

TEST(CpuReduce, LargeOnesComputeTheirTerms) {
  check_trials(40, [](Trial& t) -> Values {
    const auto dtype = static_cast<DType>(t.one_of({1, 1, 2, 6, 7}));
    const int64_t inner = t.one_of({1, 1, 3, 300});
    const int64_t outer = t.one_of({1, 2, 150});
    const Value x = t.input({outer, t.between(40'000, 250'000) / outer / inner + 2, inner}, dtype);
    const Value other = t.input(x.shape(), dtype);
    const Fn fn = std::array{Fn::add, Fn::min, Fn::max}[t.between(0, 2)];
    return {reduce(fn, t.coin() ? x * x + 1 : ops::abs(x), {1}), reduce(Fn::max, x, {1}),
            reduce(Fn::add, other * other, {1})};
  });
}

TEST(CpuPointwise, ChainsWithBroadcastsAndCasts) {
  check_trials(
      150,
      [](Trial& t) -> Values {
        Values values{any_movement(t, t.input(any_shape(t)))};
        for (int64_t steps = t.one_of({1, 3, 6, 30}); steps > 0; --steps) {
          const Value x = values.back();
          Shape narrower = x.shape();
          for (int64_t& extent : narrower) extent = t.coin() ? extent : 1;
          const Value other =
              t.coin() ? t.input(narrower) : values[t.between(0, std::ssize(values) - 1)];
          const Values choices{x - other, x * 0.5, ops::minimum(other, x),
                               ops::where(x < other, -x, other),
                               cast(cast(x, DType::f16), DType::f32)};
          values.push_back(choices[t.between(0, 4)]);
        }
        return {values.back(), values[values.size() / 2]};
      },
      0);
}

TEST(CpuRows, ReductionsSoftmaxAndNormalization) {
  check_trials(200, [](Trial& t) -> Values {
    const Value x = any_movement(t, t.input(any_shape(t)));
    const Dims axes = any_order(t, x.rank()).slice(0, static_cast<int>(t.between(1, x.rank())));
    switch (t.between(0, 4)) {
      case 0: return {ops::softmax(x * 4, axes[0])};
      case 1: return {ops::normalize(x, axes, 0.1, t.coin()) * t.input({x.dim(-1)}) + t.input({1})};
      case 2: return {reduce(Fn::add, x + 1, axes), reduce(Fn::mul, x * 0.01 + 1, {axes[0]})};
      case 3: return {top_k(ops::round(x), axes[0], 1, t.coin())};
      default: return {reduce(t.coin() ? Fn::min : Fn::max, x, axes)};
    }
  });
}

TEST(CpuRows, AlongOneAxisInAnyType) {
  check_trials(
      200,
      [](Trial& t) -> Values {
        const auto dtype = static_cast<DType>(t.one_of({1, 1, 2, 3, 6, 7, 11}));
        Value x = t.input(any_shape(t), dtype);
        if (is_float(dtype)) x = ops::where(x > 1.7, std::nan(""), ops::round(x * 4));
        const int64_t axis = t.between(0, x.rank() - 1);
        const Fn fn = std::array{Fn::add, Fn::min, Fn::max}[t.between(0, 2)];
        const Value indices = t.constant(Tensor::of<int64_t>({3}, {-1, 0, -1}));
        const Value updates = t.input(x.shape().with(0, 3), dtype);
        return {top_k(x, axis, t.coin() ? 1 : t.between(1, std::min<int64_t>(x.dim(axis), 30)),
                      t.coin()),
                cumulative(fn, x, axis), reduce(fn, x, {axis, t.between(0, x.rank() - 1)}),
                scatter(x, indices, updates, t.coin() ? std::optional(fn) : std::nullopt)};
      },
      0);
}

TEST(CpuRows, FourierTransformsOfAnyLength) {
  check_trials(60, [](Trial& t) -> Values {
    const int64_t length = t.coin() ? t.between(1, 50) : t.one_of({64, 128, 400, 210});
    return {fft(t.input({t.between(1, 35), length, 2}), t.coin())};
  });
}

TEST(CpuRows, Resampling) {
  check_trials(60, [](Trial& t) -> Values {
    Value x = t.input(any_shape(t));
    const int64_t first = t.between(0, x.rank() - 1);
    for (int64_t axis = first; axis < std::min<int64_t>(first + 2, x.rank()); ++axis) {
      const Tensor indices(Type{DType::i64, {t.between(1, 9), t.between(1, 4)}});
      for (int64_t& index : indices.elements<int64_t>()) index = t.between(0, x.dim(axis) - 1);
      x = ops::resample(x, axis, indices, t.noise(indices.shape()));
    }
    return {concat({{x, x + 1}}, -1)};
  });
}

TEST(Passes, SpelledOutLayersFuseIntoOneKernel) {
  const auto mean = [](Value x) {
    return reduce(Fn::add, x, {-1}) / static_cast<double>(x.dim(-1));
  };
  const auto erf = [](Value x) { return pointwise(Fn::erf, x); };
  using Layer = std::function<Value(Value)>;
  for (const Layer& activation : std::vector<Layer>{
           [](Value x) { return ops::sigmoid(x) * x; },
           [](Value x) { return x * ops::clip(x + 3, 0, 6) / 6; },
           [](Value x) { return x * ops::clip(x * (1.0 / 6) + 0.5, 0, 1); },
           [&](Value x) { return x * (erf(x / std::numbers::sqrt2) + 1) * 0.5; },
           [&](Value x) { return x * 0.5 * (1 + erf(x * (1 / std::numbers::sqrt2))); },
       }) {
    Trial t(0);
    t.check(
        {activation((dot(t.input({5, 8}), t.weights({8, 8})) + t.weights({8})) * t.weights({8}))},
        1);
    EXPECT_EQ(t.kernels(), "product");
  }
  Trial t(0);
  const Value x = t.input({5, 40});
  const Value deviation = x - mean(x);
  const Value variance = mean(pointwise(Fn::pow, deviation, scalar_like(x, 2)));
  t.check({deviation / ops::sqrt(variance + 1e-5) * t.weights({40}) + t.weights({40})}, 1);
  EXPECT_EQ(t.kernels(), "normalize");
}

}  // namespace
}  // namespace foveal
