// The kernels that only a large GPU, or tensor cores, would be given. `foveal devices --check` has
// the cases for a device as it is.
#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <ranges>

#include "gpu_trial.h"
#include "ops/arithmetic.h"
#include "ops/composites.h"
#include "ops/normalization.h"

namespace foveal {
namespace {

using Fn = ScalarFn;
using GpuKernels = GpuTest;

/// Compiling is what takes the time, so only `make check-opencl` asks for many.
int trials() {
  const char* asked = std::getenv("FOVEAL_GPU_TRIALS");
  return asked != nullptr ? std::stoi(asked) : 1;
}

constexpr WindowAxis same_size{.size = 3, .pad_low = 1, .pad_high = 1};

TEST_F(GpuKernels, AFewDeepSumsAreSplitOverTheUnits) {
  RandomProgram r(0);
  const Value y =
      conv(r.input({1, 5, 5, 64}), r.weights({3, 3, 64, 36}), {same_size, same_size}, 1);
  const std::string steps = check(r, {ops::maximum(y + r.input(y.shape()), 0)});
  EXPECT_TRUE(steps.ends_with(", add parts")) << steps;
}

TEST_F(GpuKernels, TensorCoresTakeWeightsAndOperandsInEitherOrder) {
  options.precision = Precision::fast;
  traits.compute_units = 1;
  RandomProgram r(0);
  const Value layer =
      conv(r.input({1, 7, 9, 8}), r.weights({3, 3, 8, 52}), {same_size, same_size}, 1);
  const Value product = dot(transpose(r.input({35, 18}), {1, 0}), r.input({35, 21}));
  const std::string steps = check(r, {layer + r.constant(r.noise({52})), product}, 2e-3);
  EXPECT_TRUE(contains(steps, "float16 conv") && contains(steps, "float16 matmul")) << steps;
}

TEST_F(GpuKernels, ATileIsChosenForAProductThatFillsIt) {
  std::vector<Shape> tiles{{128, 128}, {128, 64}, {64, 128}, {64, 64},
                           {128, 32},  {128, 16}, {32, 32},  {16, 64}};
  traits.compute_units = 1;
  for (const bool is_fast : {false, true}) {
    options.precision = is_fast ? Precision::fast : Precision::f32;
    if (is_fast) tiles.insert(tiles.end(), {{64, 32}, {32, 64}});
    for (const Shape& tile : tiles | std::views::take(trials())) {
      RandomProgram r(0);
      const Value product = dot(r.input({6, tile[0] - 1, 96}), r.weights({6, 96, tile[1]}));
      EXPECT_EQ(check(r, {product}, is_fast ? 3e-3 : 2e-5),
                fmt::format("{}matmul {}x{}", is_fast ? "float16 " : "", tile[0], tile[1]));
    }
  }
}

TEST_F(GpuKernels, NumbersBeyondFloat16SurviveTensorCores) {
  options.precision = Precision::fast;
  RandomProgram r(0);
  const Value x = r.input(r.noise({9, 24}, DType::f32, 1e5));
  EXPECT_TRUE(contains(check(r, {dot(x, r.constant(r.noise({24, 20}, DType::f32, 1e6)))}, 2e-3),
                       "float16"));
}

TEST_F(GpuKernels, ALongSumTakesTwoPasses) {
  RandomProgram r(0);
  EXPECT_EQ(check(r, {reduce(Fn::add, ops::abs(r.input({70001})), {0}) / 3}), "reduce, reduce");
}

TEST_F(GpuKernels, AttentionSurvivesBlocksOfMaskedKeys) {
  traits.compute_units = 1;
  RandomProgram r(0);
  const Tensor mask = r.noise({37, 70});
  // The first query sees nothing at all, and the others nothing in the first block.
  for (int64_t i = 0; i < mask.size(); ++i) {
    if (i < 70 || i % 70 < 40) mask.elements<float>()[i] = -INFINITY;
  }
  const Value keys = transpose(r.input({2, 70, 12}), {0, 2, 1});
  EXPECT_EQ(check(r, {ops::attention(r.input({2, 37, 12}), keys, r.input({2, 70, 35}),
                                     r.input(mask), 0.3, true)}),
            "attention");
}

TEST_F(GpuKernels, UpdatesOfOneRowKeepTheirOrder) {
  RandomProgram r(0);
  const Tensor rows = r.integers({150}, DType::i64, -9, 8);
  std::ranges::fill(rows.elements<int64_t>().subspan(40, 60), 2);
  check(r, {scatter(r.input({9, 3}), r.input(rows), r.input({150, 3}))}, 0);
}

TEST_F(GpuKernels, ATransposeTurnsBlocks) {
  RandomProgram r(0);
  EXPECT_EQ(check(r, {transpose(r.input({2, 36, 3, 20}) * r.input({20}), {0, 3, 2, 1})}, 0),
            "transpose");
}

TEST_F(GpuKernels, NarrowFloatsRoundOnce) {
  RandomProgram r(0);
  // Just beside ties of each type, where float32 would land on them.
  const Value x = r.input(Tensor::of<double>(
      {9}, {1 + 0x1p-11 + 0x1p-40, -1 - 3 * 0x1p-8 + 0x1p-40, 1 + 0x1p-4 + 0x1p-40, 1 + 0x1p-4,
            0x1p-10 + 0x1p-60, 1e-300, -1e300, INFINITY, NAN}));
  std::vector<Value> parts;
  for (const DType dtype : {DType::f16, DType::bf16, DType::f8e4m3fn, DType::i4})
    parts.push_back(cast(cast(x, dtype), DType::f32));
  EXPECT_FALSE(contains(check(r, {concat(parts, 0)}, 0), "cpu"));
}

WindowAxis any_axis(RandomProgram& r) {
  const bool is_spread = r.between(0, 4) == 0;
  return {r.one_of({1, 2, 3, 3, 8}), r.between(1, 2), r.one_of({1, 1, 2}),
          r.between(0, 3),           r.between(0, 3), is_spread ? 2 : 1};
}

Value any_convolution(RandomProgram& r) {
  Window window(r.one_of({1, 2, 2}));
  Shape input{r.between(1, 2)}, taps;
  for (WindowAxis& along : window) {
    along = any_axis(r);
    input.push_back(along.span() + r.between(0, 9));
    taps.push_back(along.size);
  }
  const int64_t groups = r.one_of({1, 1, 2, 12}),
                depth = groups > 2 ? r.one_of({1, 2}) : r.one_of({3, 4, 16});
  const int64_t filters = groups * (groups > 2 ? r.one_of({1, 4}) : r.one_of({3, 9, 32}));
  const Value x = r.input(input + Shape{groups * depth});
  return ops::maximum(
      conv(x, r.weights(taps + Shape{depth, filters}), window, groups) + r.input({filters}), 0);
}

Value any_product(RandomProgram& r) {
  const auto matrix = [&](const Shape& batch, int64_t rows, int64_t columns) {
    if (r.coin()) return r.input(batch + Shape{rows, columns});
    const int rank = batch.size();
    return transpose(r.input(batch + Shape{columns, rows}),
                     Dims::range(0, rank) + Dims{rank + 1, rank});
  };
  const Shape batch = r.coin() ? Shape{} : Shape{2};
  const int64_t rows = r.one_of({1, 14, 31, 64, 127, 256}),
                columns = r.one_of({1, 15, 32, 62, 128});
  const int64_t depth = r.one_of({3, 16, 40, 131, 520});
  return dot(matrix(batch, rows, depth),
             r.coin() ? r.weights({depth, columns}) : matrix(batch, depth, columns));
}

Value any_lines(RandomProgram& r) {
  const Value x =
      r.input({r.one_of({1, 3, 20}), r.one_of({5, 64, 300}), r.one_of({1, 7, 12, 132})});
  const int64_t axis = r.between(1, 2);
  const Dims axes = r.coin() ? Dims{axis} : Dims{axis - 1, 2};
  switch (r.between(0, 5)) {
    case 0: return ops::softmax(x, axis);
    case 1: return ops::log_softmax(x, axis);
    case 2: return ops::normalize(x, axes, 1e-5, r.coin()) * r.input({x.dim(2)});
    case 3: return cumulative(Fn::add, x, axis);
    case 4:
      return top_k(ops::round(x * 9), axis, r.coin() ? x.dim(axis) : 1 + x.dim(axis) / 9, r.coin());
    default: return reduce(r.coin() ? Fn::add : Fn::max, x * x, axes);
  }
}

Value any_attention(RandomProgram& r) {
  const int64_t queries = r.one_of({1, 20, 70}), keys = r.one_of({3, 32, 50}),
                depth = r.one_of({5, 32, 64});
  return ops::attention(r.input({2, queries, depth}), r.input({2, depth, keys}),
                        r.input({2, keys, r.one_of({6, 64})}), r.coin() ? r.input({keys}) : Value(),
                        0.2);
}

TEST_F(GpuKernels, AnyShapeAgreesOnAnyDevice) {
  for (int seed = 0; seed < trials() && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    RandomProgram r(seed);
    traits.compute_units = static_cast<int>(r.one_of({1, 1, 4, 132}));
    const bool is_fast = seed % 3 == 2;
    options.precision = is_fast ? Precision::fast : Precision::f32;
    const std::string steps =
        check(r, {any_convolution(r), any_product(r), any_lines(r), any_attention(r)},
              is_fast ? 4e-3 : 5e-5);
    EXPECT_FALSE(contains(steps, "cpu")) << steps;
  }
}

}  // namespace
}  // namespace foveal
