#include <gtest/gtest.h>

#include <cmath>

#include "ops/arithmetic.h"
#include "ops/composites.h"
#include "ops/fixed_point.h"
#include "ops/quantization.h"
#include "ops/tflite_arithmetic.h"
#include "trial.h"

namespace foveal {
namespace {

DType any_byte_type(Trial& trial) { return trial.coin() ? DType::u8 : DType::i8; }

Tensor any_bytes(Trial& trial, const Shape& shape, DType dtype) {
  const ops::Levels all = ops::Levels::of(dtype, 0);
  return trial.integers(shape, dtype, all.low, all.high);
}

ops::Levels any_levels(Trial& trial) {
  ops::Levels levels = ops::Levels::of(any_byte_type(trial), 0);
  levels.zero = static_cast<int32_t>(trial.between(levels.low, levels.high));
  if (trial.coin()) levels.low = levels.zero;
  return levels;
}

/// Its zero point is a constant, or an input as in a dynamically quantized model.
Value centred_input(Trial& trial, const Shape& shape) {
  const DType dtype = any_byte_type(trial);
  const Value x = trial.input(any_bytes(trial, shape, dtype));
  const Tensor zero = any_bytes(trial, {}, dtype);
  return ops::centred(x, trial.coin() ? trial.constant(zero) : trial.input(zero), -1);
}

Value centred_weights(Trial& trial, const Shape& shape) {
  const bool is_symmetric = trial.between(0, 2) > 0;
  const DType dtype = is_symmetric ? DType::i8 : any_byte_type(trial);
  const Tensor bytes = any_bytes(trial, shape, dtype);
  const Value weights = trial.between(0, 4) > 0 ? trial.constant(bytes) : trial.input(bytes);
  if (is_symmetric) return ops::centred(weights, {}, -1);
  const Shape zeros = trial.coin() ? Shape{} : Shape{shape.back()};
  return ops::centred(weights, trial.constant(any_bytes(trial, zeros, dtype)), -1);
}

/// Powers of two make ties, and the smallest scales need sums that float32 cannot hold.
Value any_scales(Trial& trial, int64_t channels) {
  const Shape shape = trial.coin() ? Shape{} : Shape{channels};
  const double unit = trial.between(0, 4) > 0 ? 0x1p-14 : 0x1p-26;
  std::vector<double> scales(shape.product());
  for (double& scale : scales) scale = unit * (trial.coin() ? 8 : trial.between(100, 999) / 73.0);
  return trial.constant(Tensor::of(shape, scales).converted(DType::f32));
}

Value weighted_sum(Trial& trial, Value a, const ops::Levels& of_a) {
  const ops::Levels of_b = any_levels(trial);
  const Value b = trial.input(any_bytes(trial, a.shape(), of_b.dtype));
  const Value left = (cast(a, DType::i32) - of_a.zero) * 32768;
  const Value right = (cast(b, DType::i32) - of_b.zero) * trial.between(-32768, 32768);
  const Value scale = trial.constant(Tensor::scalar(0x1p-16 * trial.between(1, 3), DType::f32));
  return ops::rescale(trial.coin() ? left + right : right + left, scale, any_levels(trial));
}

Value any_ending(Trial& trial, Value sums) {
  const int64_t channels = sums.dim(-1);
  if (trial.coin()) {
    const int64_t most = trial.coin() ? 1 << 14 : 1 << 27;
    sums = sums + trial.constant(trial.integers({channels}, DType::i32, -most, most));
  }
  const int64_t kind = trial.between(0, 6);
  if (kind == 0) return sums;
  if (kind == 1) return ops::maximum(cast(sums, DType::f32) * any_scales(trial, channels), 0);
  const ops::Levels levels = any_levels(trial);
  if (kind == 3) {
    std::vector<ops::Multiplier> multipliers(trial.coin() ? 1 : channels);
    for (ops::Multiplier& multiplier : multipliers)
      multiplier = ops::Multiplier::of(std::ldexp(trial.between(4, 7), -trial.between(5, 28)));
    using enum ops::TfliteRounding;
    return ops::tflite_rescale(sums, multipliers, levels, trial.coin() ? twice : once);
  }
  const Value bytes = ops::rescale(sums, any_scales(trial, channels), levels);
  return kind == 2 ? weighted_sum(trial, bytes, levels) : bytes;
}

Window any_byte_window(Trial& trial, int64_t axes) {
  Window window(axes);
  const int64_t size = trial.one_of({1, 2, 3, 3, 5});
  for (WindowAxis& axis : window) {
    axis.size = trial.between(0, 3) > 0 ? size : trial.between(1, 7);
    axis.stride = trial.one_of({1, 1, 2, 3});
    axis.dilation = trial.one_of({1, 1, 1, 2});
    axis.pad_low = trial.between(0, axis.span() - 1);
    axis.pad_high = trial.between(0, axis.span() - 1);
  }
  return window;
}

Shape image_for(Trial& trial, const Window& window, int64_t channels) {
  Shape shape{trial.one_of({1, 1, 2})};
  for (const WindowAxis& axis : window) shape.push_back(axis.span() + trial.between(0, 8));
  if (trial.between(0, 9) == 0) shape[shape.size() - 1] += 70;
  return shape + Shape{channels};
}

Value byte_convolution(Trial& trial, int64_t groups, int64_t depth, int64_t filters) {
  const Window window = any_byte_window(trial, trial.one_of({1, 2, 2, 2}));
  Shape weights;
  for (const WindowAxis& axis : window) weights.push_back(axis.size);
  const Value x = centred_input(trial, image_for(trial, window, groups * depth));
  return conv(x, centred_weights(trial, weights + Shape{depth, groups * filters}), window, groups);
}

TEST(CpuIntegers, ProductsAreExact) {
  const std::string kernels = check_trials(
      90,
      [](Trial& trial) -> std::vector<Value> {
        const int64_t depth = trial.one_of({5, 16, 67, 128});
        const Value x = centred_input(trial, {trial.one_of({1, 7, 23, 61, 250}), depth});
        const Value weights = centred_weights(trial, {depth, trial.one_of({5, 16, 40, 64, 83})});
        return {any_ending(trial, dot(x, weights))};
      },
      0);
  EXPECT_NE(kernels.find("int8 product"), std::string::npos);
}

TEST(CpuIntegers, ConvolutionsAreExact) {
  const std::string kernels = check_trials(
      90,
      [](Trial& trial) -> std::vector<Value> {
        const int64_t groups = trial.one_of({1, 1, 1, 2});
        const int64_t depth = trial.one_of({1, 3, 8, 18});
        return {
            any_ending(trial, byte_convolution(trial, groups, depth, trial.one_of({4, 17, 32})))};
      },
      0);
  EXPECT_NE(kernels.find("int8 convolution"), std::string::npos);
}

TEST(CpuIntegers, WinogradIsExact) {
  const std::string kernels = check_trials(
      20,
      [](Trial& trial) -> std::vector<Value> {
        const WindowAxis axis{.size = 3, .pad_low = trial.between(0, 2), .pad_high = 1};
        const int64_t channels = trial.one_of({48, 67});
        const Value x =
            centred_input(trial, {trial.between(1, 2), trial.between(6, 9), 9, channels});
        const Value weights = centred_weights(trial, {3, 3, channels, trial.one_of({48, 70})});
        return {any_ending(trial, conv(x, weights, {axis, axis}, 1))};
      },
      0);
  EXPECT_NE(kernels.find("int8 winograd"), std::string::npos);
}

TEST(CpuIntegers, DepthwiseConvolutionsAreExact) {
  const std::string kernels = check_trials(
      120,
      [](Trial& trial) -> std::vector<Value> {
        const int64_t groups = trial.one_of({3, 16, 24, 70, 144});
        return {any_ending(trial, byte_convolution(trial, groups, 1, trial.one_of({1, 1, 1, 2})))};
      },
      0);
  EXPECT_NE(kernels.find("int8 depthwise"), std::string::npos);
}

TEST(CpuIntegers, PoolsSumsAndRescalingAreExact) {
  const std::string kernels = check_trials(
      60,
      [](Trial& trial) -> std::vector<Value> {
        const Window window = any_byte_window(trial, trial.between(1, 2));
        const ops::Levels levels = any_levels(trial);
        const Shape shape = image_for(trial, window, trial.one_of({3, 16, 37, 80}));
        const Value x = trial.input(any_bytes(trial, shape, levels.dtype));
        const Value sums = ops::pool(ScalarFn::add, cast(x, DType::i32) - levels.zero, window);
        return {ops::pool(ScalarFn::max, x, window), weighted_sum(trial, x, levels),
                any_ending(trial, sums)};
      },
      0);
  for (const char* kernel : {"int8 pool", "int8 add", "rescale"})
    EXPECT_NE(kernels.find(kernel), std::string::npos) << kernel;
}

}  // namespace
}  // namespace foveal
