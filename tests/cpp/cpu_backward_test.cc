// The tuned steps of gradients and updates, against their decompositions.

#include <gtest/gtest.h>

#include "ops/arithmetic.h"
#include "ops/backward.h"
#include "ops/batch_statistics.h"
#include "ops/composites.h"
#include "ops/movement.h"
#include "ops/updates.h"
#include "trial.h"

namespace foveal {
namespace {

void expect_kernels(const std::string& used, std::initializer_list<const char*> names) {
  for (const char* name : names) EXPECT_NE(used.find(name), std::string::npos) << name;
}

struct SlidingCase {
  explicit SlidingCase(Trial& trial) : window(trial.between(1, 2)), input{trial.between(1, 3)} {
    for (WindowAxis& along : window) {
      along = {trial.between(1, 4), trial.between(1, 3), trial.one_of({1, 1, 2}),
               trial.between(0, 2), trial.between(0, 2)};
      input.push_back(along.span() + trial.between(0, 9));
      taps.push_back(along.size);
    }
  }

  Window window;
  Shape input;
  Shape taps;
};

TEST(CpuBackward, Convolutions) {
  const std::string used = check_trials(
      90,
      [](Trial& trial) -> std::vector<Value> {
        SlidingCase sliding(trial);
        const bool is_depthwise = trial.between(0, 2) == 0;
        const int64_t groups = is_depthwise ? trial.one_of({3, 37, 130}) : trial.one_of({1, 1, 2});
        const int64_t channels = is_depthwise ? 1 : trial.one_of({1, 3, 16, 35});
        const int64_t filters = is_depthwise ? 1 : trial.one_of({1, 7, 24, 33});
        if (trial.between(0, 7) == 0) sliding.window[0].input_dilation = 2;
        const Value x = trial.input(sliding.input + Shape{groups * channels});
        const Value weights = trial.input(sliding.taps + Shape{channels, groups * filters});
        const Value dy = trial.input(conv(x, weights, sliding.window, groups).shape());
        return {ops::weight_gradient(x, dy, sliding.window, groups),
                ops::data_gradient(dy, weights, sliding.window, groups, x.shape())};
      },
      1e-4);
  expect_kernels(used, {"depthwise weight gradient", "depthwise gradient", "sum of parts"});
}

TEST(CpuBackward, WinogradInATrainingStep) {
  const std::string used = check_trials(
      9,
      [](Trial& trial) {
        const int64_t padding = trial.between(0, 1), channels = trial.one_of({24, 70, 130});
        const Window window(2, {.size = 3, .pad_low = padding, .pad_high = padding});
        const Value x = trial.input({2, trial.between(9, 14), trial.between(9, 14), channels});
        const Value weights = trial.input({3, 3, channels, trial.one_of({35, 80})});
        const Value y = conv(x, weights, window, 1), dy = trial.input(y.shape());
        const Value terms = trial.input(
            Tensor::copy_of({DType::f32, {ops::update_term_count}}, &ops::plain_descent<float>));
        return std::vector{
            y, ops::data_gradient(dy, weights, window, 1, x.shape()),
            ops::update(terms, ops::weight_gradient(x, dy, window, 1), {{weights}})[0]};
      },
      1e-4);
  expect_kernels(used, {"winograd weight gradient"});
}

TEST(CpuBackward, ProductsOfSeveralBlocks) {
  for (const auto& [rows, inputs, outputs] : {std::array{700, 30, 270}, {9, 500, 270}, {1, 1, 1}}) {
    Trial trial(rows);
    const Value x = trial.input({rows, inputs}), dy = trial.input({rows, outputs});
    trial.check({ops::weight_gradient(x, dy, {}, 1)}, 2, 1e-4);
  }
}

TEST(CpuBackward, MaxPoolGivesTiesToTheFirst) {
  const std::string used = check_trials(40, [](Trial& trial) -> std::vector<Value> {
    const SlidingCase sliding(trial);
    const Value x = ops::round(trial.input(sliding.input + Shape{trial.one_of({1, 16, 37})}));
    const Value dy = trial.input(ops::pool(ScalarFn::max, x, sliding.window).shape());
    return {ops::max_pool_gradient(x, dy, sliding.window)};
  });
  expect_kernels(used, {"pool gradient"});
}

TEST(CpuBackward, Normalizations) {
  const std::string used = check_trials(
      24,
      [](Trial& trial) {
        const Shape shape{trial.one_of({5, 17, 2500}), trial.one_of({3, 16, 37})};
        const Value x = trial.input(shape) + 10, dy = trial.input(shape);
        const ops::Bounds bounds = shape[0] < 100 ? ops::Bounds{0, 1} : ops::Bounds{};
        const std::vector operands{x, ops::batch_statistics(x, 1e-5), trial.input({shape[1]}),
                                   trial.input({shape[1]})};
        std::vector<Value> results = ops::batch_norm_gradients(operands, dy, bounds);
        results.push_back(ops::batch_norm_by(x, operands[1], operands[2], operands[3], bounds));
        // Of so many rows of three, some are all but constant. The rounding of such a row's mean
        // would decide its gradient, in the plain evaluator too.
        const Value rows = shape[1] > 3 ? x : x + trial.constant(Tensor::of<float>({3}, {0, 4, 8}));
        results.push_back(ops::normalize_gradient(rows, dy, 1e-5, trial.coin()));
        return results;
      },
      2e-4);
  expect_kernels(used, {"batch statistics", "batch norm gradient", "normalize gradient"});
}

TEST(CpuBackward, Attention) {
  const std::string used = check_trials(
      18,
      [](Trial& trial) {
        const int64_t queries = trial.one_of({1, 7, 90}), keys = trial.one_of({2, 20, 45});
        const int64_t depth = trial.one_of({4, 33}), width = trial.one_of({1, 16});
        const auto heads = [&](int64_t rows, int64_t columns) {
          return trial.coin() ? trial.input({2, 3, rows, columns})
                              : ops::swap_axes(trial.input({2, rows, 3, columns}), 1, 2);
        };
        std::vector operands{heads(queries, depth), ops::swap_axes(heads(keys, depth), 2, 3),
                             heads(keys, width)};
        if (trial.coin()) operands.push_back(broadcast(trial.input({keys}), {2, 3, queries, keys}));
        return ops::attention_gradients(operands, heads(queries, width), 0.3, false);
      },
      1e-4);
  expect_kernels(used, {"attention gradient"});
}

TEST(CpuBackward, Updates) {
  const std::string used = check_trials(24, [](Trial& trial) {
    const Shape shape{trial.one_of({1, 50, 9000})};
    const float applies = trial.between(0, 3) > 0 ? 1 : 0, looks_ahead = trial.coin() ? 1 : 0;
    const Value terms = trial.input(Tensor::of<float>(
        {ops::update_term_count},
        {applies, 0.5, 0.01, 0.99, 0.1, 0.9, 0.2, looks_ahead, 0.8, 0.3, 1.5, 0.01}));
    std::vector state{trial.input(shape), trial.input(shape), ops::abs(trial.input(shape))};
    state.resize(trial.between(1, 3));
    return ops::update(terms, trial.input(shape), state);
  });
  expect_kernels(used, {"update"});
}

}  // namespace
}  // namespace foveal
