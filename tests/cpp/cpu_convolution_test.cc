#include <gtest/gtest.h>

#include <cmath>

#include "ops/arithmetic.h"
#include "ops/composites.h"
#include "trial.h"

namespace foveal {
namespace {

using Values = std::vector<Value>;

/// Winograd's larger tiles trade about one digit for their speed.
constexpr double winograd_tolerance = 1e-4;

WindowAxis any_axis(Trial& t) {
  const int64_t size = t.one_of({1, 2, 3, 3, 3, 5, 7, 8});
  return {size, t.one_of({1, 1, 2, 3}), t.one_of({1, 1, 1, 2}), t.between(0, size),
          t.between(0, size)};
}

WindowAxis same(int64_t size, int64_t stride = 1) { return {size, stride, 1, size / 2, size / 2}; }

/// Sometimes channels-first, and sometimes part of a wider image.
Value image(Trial& t, const Shape& shape) {
  const int last = shape.size() - 1;
  const int64_t kind = t.between(0, 3);
  if (kind == 0)
    return slice(t.input(shape.with(last, shape.back() + 3)), last, 2, shape.back() + 2);
  if (kind > 1) return t.input(shape);
  const Dims order = Dims{0} + Dims::range(2, last + 1) + Dims{1};
  return transpose(t.input(shape.permuted(inverse_permutation(order))), order);
}

Value any_epilogue(Trial& t, Value y) {
  const auto per_channel = [&] { return t.constant(t.noise({y.dim(-1)})); };
  if (t.coin()) y = y * per_channel() + per_channel();
  if (t.between(0, 3) == 0) y = y + t.input(y.shape());
  switch (t.between(0, 5)) {
    case 0: return ops::maximum(y, 0);
    case 1: return ops::clip(y, -0.5, 1);
    case 2: return y * ops::sigmoid(y);
    case 3: return ops::where(y < 0, y * per_channel(), y);
    default: return y;
  }
}

Value layer(Trial& t, Value x, const Window& window, int64_t filters, int64_t groups = 1) {
  Shape shape;
  for (const WindowAxis& axis : window) shape.push_back(axis.size);
  return conv(x, t.weights(shape + Shape{x.dim(-1) / groups, filters}), window, groups);
}

/// An input that leaves each axis of `window` at least one position.
Value image_for(Trial& t, const Window& window, int64_t channels, int64_t most_extra) {
  Shape shape{t.one_of({1, 1, 2})};
  for (const WindowAxis& axis : window) shape.push_back(axis.span() + t.between(0, most_extra));
  return image(t, shape + Shape{channels});
}

TEST(CpuConvolution, AnyGeometry) {
  check_trials(200, [](Trial& t) -> Values {
    Window window(t.one_of({1, 2, 2, 2, 3}));
    for (WindowAxis& axis : window)
      axis = window.size() < 3 ? any_axis(t) : same(t.between(1, 3), t.between(1, 2));
    const int64_t groups = t.one_of({1, 1, 2, 3});
    const Value x = image_for(t, window, groups * t.between(1, 9), window.size() < 3 ? 10 : 3);
    return {any_epilogue(t, layer(t, x, window, groups * t.between(1, 36), groups))};
  });
}

TEST(CpuConvolution, DepthwiseAndNarrowGroups) {
  const std::string kernels = check_trials(200, [](Trial& t) -> Values {
    Window window(t.one_of({1, 2, 2}));
    for (WindowAxis& axis : window) axis = any_axis(t);
    if (t.coin())
      window.back() = {window[0].size, window[0].stride, window[0].dilation, t.between(0, 3),
                       t.between(0, 3)};
    const int64_t groups = t.between(2, 20);
    const Value x = image_for(t, window, groups * t.one_of({1, 1, 1, 2, 4, 8}), 20);
    return {any_epilogue(t, layer(t, x, window, x.dim(-1) * t.one_of({1, 1, 1, 2}), groups))};
  });
  EXPECT_NE(kernels.find("depthwise"), std::string::npos);
  EXPECT_NE(kernels.find("grouped"), std::string::npos);
}

TEST(CpuConvolution, Transposed) {
  check_trials(120, [](Trial& t) -> Values {
    Window window(t.between(1, 2));
    for (WindowAxis& axis : window) {
      axis = any_axis(t);
      axis.stride = t.one_of({1, 1, 1, 2});
      axis.input_dilation = t.between(1, 4);
    }
    const int64_t groups = t.one_of({1, 1, 3});
    const Value x = image_for(t, window, groups * t.between(1, 4), 2);
    return {any_epilogue(t, layer(t, x, window, groups * t.between(1, 5), groups))};
  });
}

TEST(CpuConvolution, Winograd) {
  const std::string kernels = check_trials(
      18,
      [](Trial& t) -> Values {
        const Window window{{3, 1, 1, t.between(0, 2), t.between(0, 2)}, same(3)};
        const bool is_deep = t.between(0, 2) == 0;
        const Value x = image_for(t, window, is_deep ? t.between(90, 110) : t.between(30, 50),
                                  is_deep ? 5 : 16);
        return {
            any_epilogue(t, layer(t, x, window, is_deep ? t.between(90, 110) : t.between(30, 70)))};
      },
      winograd_tolerance);
  EXPECT_NE(kernels.find("winograd 2x2"), std::string::npos);
  EXPECT_NE(kernels.find("winograd 4x4"), std::string::npos);
}

TEST(CpuConvolution, WinogradAlongOneAxis) {
  const std::string kernels = check_trials(
      9,
      [](Trial& t) -> Values {
        Window window{{3, 1, 1, t.between(0, 2), t.between(0, 2)}};
        if (t.coin()) window.emplace_back();
        const Value x = image_for(t, window, t.between(60, 80), window.size() == 1 ? 200 : 14);
        return {any_epilogue(t, layer(t, x, window, t.between(60, 80)))};
      },
      winograd_tolerance);
  EXPECT_NE(kernels.find("winograd 4x1"), std::string::npos);
}

TEST(CpuConvolution, WeightsThatAreInputs) {
  check_trials(20, [](Trial& t) -> Values {
    const Window window{any_axis(t), any_axis(t)};
    const int64_t groups = t.one_of({1, 6});
    const Value weights = t.input({window[0].size, window[1].size, 6 / groups, 6});
    return {conv(image_for(t, window, 6, 8), weights, window, groups)};
  });
}

TEST(CpuConvolution, Pools) {
  check_trials(100, [](Trial& t) -> Values {
    Window window(t.between(1, 3));
    for (WindowAxis& axis : window) axis = window.size() < 3 ? any_axis(t) : same(2, 2);
    const Value x = image_for(t, window, t.between(1, 20), window.size() < 3 ? 20 : 3);
    return {ops::pool(t.coin() ? ScalarFn::add : ScalarFn::max,
                      ops::where(x > 1.7, std::nan(""), x), window)};
  });
}

Value doubled(Trial& t, Value x, int axis) {
  std::vector<int64_t> indices;
  for (int64_t i = 0; i < 2 * x.dim(axis); ++i) indices.push_back(i / 2);
  return gather(x, t.constant(Tensor::of({std::ssize(indices)}, indices)), axis);
}

Value any_block(Trial& t, Value x) {
  const int64_t channels = x.dim(-1);
  const auto depthwise = [&](Value y, int64_t size, int64_t stride) {
    return layer(t, y, {same(size, stride), same(1, stride)}, y.dim(-1), y.dim(-1));
  };
  switch (t.between(0, 6)) {
    case 0: return x + ops::tanh(depthwise(x, t.one_of({3, 5}), 1));
    case 1: return depthwise(doubled(t, doubled(t, x, 1), 2), 3, 2);
    case 2:
      return concat({{slice(x, -1, 0, channels / 2),
                      ops::exp(-ops::abs(slice(x, -1, channels / 2, channels)))}},
                    -1);
    case 3: {
      const Value halves = reshape(x, x.shape().with(3, 2) + Shape{channels / 2});
      return reshape(transpose(halves, {0, 1, 2, 4, 3}), x.shape());
    }
    case 4: return ops::pool(ScalarFn::max, x, {same(3), same(1)});
    default: return ops::maximum(layer(t, x, {{}, {}}, channels), 0);
  }
}

TEST(CpuConvolution, ChainsRunInBands) {
  const std::string kernels = check_trials(9, [](Trial& t) -> Values {
    Value x = t.input({t.between(1, 2), t.between(100, 130), t.between(100, 120), 16});
    Values outputs;
    for (int block = 0; block < 4; ++block) {
      x = any_block(t, x);
      if (t.between(0, 5) == 0) outputs.push_back(x);
    }
    outputs.push_back(layer(t, x, {same(3, 2), same(1, 2)}, 2));
    return outputs;
  });
  EXPECT_NE(kernels.find(" > "), std::string::npos);
}

TEST(CpuPool, AFewLargeWindowsBecomeReductions) {
  const std::string kernels = check_trials(30, [](Trial& t) -> Values {
    const auto block = [&]() -> WindowAxis {
      const int64_t size = t.between(4, 7);
      return {size, size, 1, t.between(0, 3), t.between(0, 3)};
    };
    const Value x = image(t, {t.between(1, 2), t.between(7, 20), t.between(7, 13), 19});
    return {ops::pool(t.coin() ? ScalarFn::max : ScalarFn::add, x, {block(), block()})};
  });
  EXPECT_EQ(kernels.find("pool"), std::string::npos);
}

}  // namespace
}  // namespace foveal
