#include <gtest/gtest.h>

#include <cmath>

#include "ops/arithmetic.h"
#include "trial.h"

namespace foveal {
namespace {

TEST(CpuFastPrecision, ProductsKeepThreeDigits) {
  const auto build = [](Trial& trial) -> std::vector<Value> {
    trial.set_precision(Precision::fast);
    const int64_t depth = trial.one_of({48, 97, 256});
    const Shape weights{depth, trial.one_of({72, 96, 131})};
    const double size = std::pow(10, trial.between(-12, 12));
    const Value x = trial.input(trial.noise({trial.one_of({1, 6, 23}), depth}, DType::f32, size));
    return {dot(x, trial.weights(weights))};
  };
  check_trials(24, build, 1e-3);
}

TEST(CpuFastPrecision, ConvolutionsKeepTwoDigits) {
  const auto build = [](Trial& trial) -> std::vector<Value> {
    trial.set_precision(Precision::fast);
    const WindowAxis axis{.size = 3, .stride = trial.between(1, 2), .pad_low = 1, .pad_high = 1};
    const int64_t channels = trial.one_of({33, 64});
    const Value x = trial.input({1, trial.between(3, 9), 8, channels});
    const Value y = conv(x, trial.weights({3, 3, channels, 80}), {axis, axis}, 1);
    return {ops::maximum(y + trial.constant(trial.noise({80})), 0)};
  };
  check_trials(6, build, 1e-2);
}

TEST(CpuFastPrecision, SumsOfLikeTermsDoNotOverflow) {
  Trial trial(0);
  trial.set_precision(Precision::fast);
  const auto ones = [](const Shape& shape) {
    return Tensor::of(shape, std::vector<float>(shape.product(), 1));
  };
  trial.check({dot(trial.input(ones({3, 2000})), trial.constant(ones({2000, 64})))}, 1, 1e-3);
}

TEST(CpuFastPrecision, ANanStaysInItsRow) {
  Trial trial(0);
  trial.set_precision(Precision::fast);
  const Tensor x = trial.noise({9, 128});
  x.elements<float>()[300] = NAN;
  trial.check({dot(trial.input(x), trial.weights({128, 96}))}, 1, 1e-3);
}

}  // namespace
}  // namespace foveal
