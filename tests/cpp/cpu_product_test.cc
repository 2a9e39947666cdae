#include <gtest/gtest.h>

#include <cfenv>
#include <cmath>
#include <limits>

#include "ops/arithmetic.h"
#include "ops/composites.h"
#include "trial.h"

namespace foveal {
namespace {

using Values = std::vector<Value>;

/// Large enough for paired products, on a CPU that uses them.
constexpr int64_t depth = 200;
constexpr int64_t columns = 96;

TEST(CpuProduct, ByConstantWeights) {
  check_trials(60, [](Trial& t) -> Values {
    const Value x = t.input({t.between(1, 3), t.between(1, 25), t.between(1, 260)});
    const int64_t width = t.between(1, 130);
    const Value weights =
        t.coin() ? t.weights({x.dim(-1), width}) : transpose(t.weights({width, x.dim(-1)}), {1, 0});
    return {dot(t.coin() ? x : ops::maximum(x, 0), weights) + t.input({width})};
  });
}

TEST(CpuProduct, Batched) {
  check_trials(80, [](Trial& t) -> Values {
    const int64_t inner = t.between(1, 40);
    const auto operand = [&](int64_t rows, int64_t width) {
      const Shape batch{t.one_of({1, 2}), t.one_of({1, 3})};
      return t.coin() ? t.input(batch + Shape{rows, width})
                      : transpose(t.input(batch + Shape{width, rows}), {0, 1, 3, 2});
    };
    const Value left = operand(t.between(1, 30), inner);
    return {ops::maximum(dot(left, operand(inner, t.between(1, 70))), 0)};
  });
}

TEST(CpuProduct, OfBytesIsExact) {
  const std::string kernels = check_trials(
      18,
      [](Trial& t) -> Values {
        const auto bytes = [&](const Shape& shape) {
          // Near the ends of the range, where the sums grow fastest.
          const Tensor tensor = t.noise(shape, t.coin() ? DType::u8 : DType::i8);
          for (uint8_t& byte : tensor.elements<uint8_t>())
            byte = byte % 4 + (tensor.dtype() == DType::u8 ? 252 : 128);
          return tensor;
        };
        const auto centred = [&](Value x) {
          return cast(x, DType::i32) - cast(t.input(t.noise({}, x.dtype())), DType::i32);
        };
        const int64_t groups = t.one_of({1, 1, 2});
        const Value x = centred(t.input(bytes({1, 6, 6, groups * 70})));
        const Value filters = cast(t.constant(bytes({3, 3, 70, 64})), DType::i32) - 3;
        const Value right = t.coin() ? centred(t.input(bytes({900, 9})))
                                     : cast(t.constant(bytes({900, 99})), DType::i32);
        return {conv(x, filters, {{3, 1, 1, 1, 1}, {3}}, groups),
                dot(centred(t.input(bytes({7, 900}))), right)};
      },
      0);
  EXPECT_NE(kernels.find("convolution"), std::string::npos);
}

TEST(CpuProduct, FeaturesOfVeryDifferentSizes) {
  check_trials(3, [](Trial& t) -> Values {
    const Tensor x = t.noise({20, depth});
    const Tensor weights = t.noise({depth, columns});
    for (int64_t k = 0; k < depth; ++k) {
      const auto size = static_cast<float>(std::pow(10, t.between(-6, 6)));
      for (int64_t row = 0; row < 20; ++row) x.elements<float>()[row * depth + k] *= size;
      for (float& weight : weights.elements<float>().subspan(k * columns, columns)) weight /= size;
    }
    return {dot(t.input(x), t.constant(weights))};
  });
}

TEST(CpuProduct, SmallRowsAndColumnsKeepTheirOwnPrecision) {
  Trial t(0);
  const Tensor x = t.noise({20, depth});
  const Tensor weights = t.noise({depth, columns});
  for (int64_t k = 0; k < depth; ++k) {
    x.elements<float>()[k] *= 1e-8F;
    x.elements<float>()[depth + k] = 0;
    weights.elements<float>()[k * columns] *= 1e-8F;
    weights.elements<float>()[k * columns + 1] = 0;
  }
  const Value y = dot(t.input(x), t.constant(weights));
  t.check({y, slice(y, 0, 0, 1), slice(y, 0, 1, 2), slice(y, 1, 0, 1), slice(y, 1, 1, 2)}, 1);
}

TEST(CpuProduct, ASelectionMatrixIsExact) {
  Trial t(0);
  const Tensor x = t.noise({20, depth});
  for (int64_t row = 0; row < 20; ++row) x.elements<float>()[row * depth + 7] = 1e9F;
  const Tensor selection = Tensor::zeros({DType::f32, {depth, columns}});
  for (int64_t column = 0; column < columns; ++column)
    selection.elements<float>()[column * columns + column] = 1;
  t.check({dot(t.input(x), t.constant(selection))}, 1, 0);
}

TEST(CpuProduct, InfinityAndNanGoWhereTheyShould) {
  for (const float odd : {std::numeric_limits<float>::infinity(), std::nanf("")}) {
    for (const bool is_in_weights : {false, true}) {
      Trial t(0);
      const Tensor x = t.noise({20, depth});
      const Tensor weights = t.noise({depth, columns});
      (is_in_weights ? weights : x).elements<float>()[depth + 3] = odd;
      t.check({ops::maximum(dot(t.input(x), t.constant(weights)), 0)}, 1);
    }
  }
}

TEST(CpuProduct, DenormalWeightsCountAsZero) {
  Trial t(0);
  const Value y = dot(t.input({3, 8}) * 1e30, t.constant(t.noise({8, 8}, DType::f32, 1e-40)));
  EXPECT_EQ(t.run({y}, 1).front().to_doubles(), std::vector<double>(24, 0));
}

TEST(CpuProduct, GivesTheSameBitsWhateverTheCallersFloatMode) {
  Trial t(0);
  const Values outputs{ops::softmax(dot(t.input({300, depth}), t.weights({depth, columns})), -1)};
  const std::vector<double> expected = t.run(outputs, 2).front().to_doubles();
  for (int run = 0; run < 5; ++run) {
    std::fesetround(FE_UPWARD);
    const Tensor actual = t.run(outputs, 2).front();
    std::fesetround(FE_TONEAREST);
    EXPECT_EQ(actual.to_doubles(), expected);
  }
}

TEST(CpuProduct, SpelledOutAttentionIsOneKernel) {
  check_trials(40, [](Trial& t) -> Values {
    const int64_t queries = t.between(2, 45);
    const int64_t keys = t.between(2, 45);
    const int64_t width = t.between(2, 20);
    const auto heads = [&](int64_t tokens, const Dims& order) {
      return transpose(reshape(t.input({2, tokens, 3 * width}), {2, tokens, 3, width}), order);
    };
    const Value query = heads(queries, {0, 2, 1, 3}) * 0.5;
    Value scores = dot(query, heads(keys, {0, 2, 3, 1})) / 2;
    if (t.coin()) {
      const Tensor mask = t.noise({2, 1, t.coin() ? 1 : queries, keys});
      std::ranges::fill(mask.elements<float>().first(keys),
                        -std::numeric_limits<float>::infinity());
      scores = scores + t.input(mask);
    }
    Value shares = ops::softmax(scores, -1);
    if (t.coin()) shares = ops::where(ops::logical_not(ops::equal(shares, shares)), 0, shares);
    const Value mixed = dot(shares, heads(keys, {0, 2, 1, 3}));
    const Value y = reshape(transpose(mixed, {0, 2, 1, 3}), {2, queries, 3 * width});
    t.run({y}, 1);
    EXPECT_EQ(t.kernels(), "attention");
    return {y};
  });
}

TEST(CpuProduct, ALoopAroundAHostFunctionIsNeverFolded) {
  Trial t(0);
  Program& program = t.input({1}).program();
  const LoopResults results = loop(program, 2, {}, [](Value trip, std::span<const Value>) {
    const auto nothing = [](std::span<const Tensor>, std::span<const Tensor>) {};
    return LoopStep{{}, {}, host(trip.program(), "draw", nothing, {{trip}}, {{DType::f32, {1}}})};
  });
  EXPECT_FALSE(results.stacked[0].is_constant());
}

TEST(CpuProduct, InALoop) {
  check_trials(12, [](Trial& t) -> Values {
    const Value sequence = t.input({6, 2, 24});
    const Value weights = t.weights({24, 24});
    const auto last_trip = static_cast<double>(t.between(0, 7));
    const LoopResults results =
        loop(sequence.program(), 6, {{t.input({2, 24}), t.input({2, 24})}},
             [&](Value trip, std::span<const Value> state) {
               const Value next = ops::tanh(dot(state[0], weights) + gather(sequence, trip, 0));
               return LoopStep{trip < last_trip, {next, state[0]}, {next + state[1]}};
             });
    return {results.trips, results.carried[0], results.carried[1], results.stacked[0]};
  });
}

}  // namespace
}  // namespace foveal
