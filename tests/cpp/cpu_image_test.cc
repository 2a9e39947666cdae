#include <gtest/gtest.h>

#include "ops/color_conversion.h"
#include "ops/elementwise.h"
#include "ops/filters.h"
#include "ops/image.h"
#include "ops/movement.h"
#include "ops/resize.h"
#include "ops/warp.h"
#include "trial.h"

namespace foveal {
namespace {

using Images = std::vector<Value>;

/// Comes to between one and two grey levels, for the pixels of `any_image`.
constexpr double grey_level = 0.008;

Value any_pixels(Trial& t, const Shape& shape, DType dtype = DType::u8) {
  const Tensor bytes({DType::u8, shape});
  for (uint8_t& byte : bytes.elements<uint8_t>()) byte = static_cast<uint8_t>(t.between(0, 255));
  return t.input(bytes.converted(dtype));
}

/// A whole frame, or a region of one.
Value any_image(Trial& t, DType dtype) {
  const Shape shape{t.one_of({3, 8, 21}), t.one_of({3, 19, 70, 132}), t.between(1, 4)};
  if (t.coin()) return any_pixels(t, shape, dtype);
  return slice(any_pixels(t, {shape[0] + 1, shape[1] + 5, shape[2]}, dtype), {1, 2, 0}, shape,
               {1, 1, 1});
}

/// Checks `build` on bytes within `byte_tolerance`, and on floats.
void check_images(int count, double byte_tolerance,
                  const std::function<Value(Trial&, Value)>& build) {
  for (const DType dtype : {DType::u8, DType::f32}) {
    check_trials(
        count, [&](Trial& t) -> Images { return {build(t, any_image(t, dtype))}; },
        dtype == DType::u8 ? byte_tolerance : 2e-4);
  }
}

TEST(CpuImages, Morphology) {
  check_images(40, 0, [](Trial& t, Value x) {
    const auto reach = [&] { return ops::Reach::around(t.one_of({1, 2, 3, 5, 9, 30})); };
    return ops::morphology(t.coin() ? ScalarFn::min : ScalarFn::max, x, reach(), reach());
  });
}

TEST(CpuImages, Blurs) {
  check_images(30, grey_level, [](Trial& t, Value x) {
    if (t.coin()) return ops::box_blur(x, t.between(1, 9), t.between(1, 9));
    return ops::gaussian_blur(x, {t.one_of({1, 3, 11})}, {0, 1.5});
  });
}

TEST(CpuImages, Resizing) {
  check_images(60, grey_level, [](Trial& t, Value x) {
    const std::vector<ops::ResizeAxis> axes{{0, t.one_of({x.dim(0), 5, 30})},
                                            {1, t.one_of({x.dim(1), 9, 50, 150})}};
    return ops::resize(
        x, axes,
        {.interpolation = static_cast<ops::Interpolation>(t.between(0, 3)), .antialias = t.coin()});
  });
}

TEST(CpuImages, Warps) {
  check_images(40, grey_level, [](Trial& t, Value x) {
    // Binary fractions, so that the nearest pixel does not hang on rounding.
    const bool is_nearest = t.coin();
    const Value m = t.input(Tensor::of<float>(
        {3, 3}, {0.875F, 0.25F, -3.125F, -0.125F, 0.75F, 4.5F, is_nearest ? 0 : 0.002F, 0, 1}));
    const bool has_perspective = t.coin();
    return ops::warp(x, has_perspective ? m : slice(m, 0, 0, 2), true,
                     {9, t.one_of({5, 150}), has_perspective, is_nearest, t.coin(), 140});
  });
}

TEST(CpuImages, TurnsFlipsAndChannels) {
  for (const DType dtype : {DType::u8, DType::f16, DType::f32}) {
    check_trials(
        60,
        [&](Trial& t) -> Images {
          const Value x = any_pixels(
              t, {t.one_of({16, 37, 70}), t.one_of({17, 68, 150}), t.between(1, 4)}, dtype);
          const Value last = slice(x, 2, x.dim(2) - 1, x.dim(2));
          return {ops::rotate(x, static_cast<int>(t.between(1, 3))),
                  ops::flip(x, {t.between(0, 2)}), last, broadcast(last, x.shape())};
        },
        0);
  }
}

TEST(CpuImages, Colours) {
  check_trials(
      100,
      [](Trial& t) -> Images {
        const auto& from = ops::pixel_layouts[t.between(0, std::ssize(ops::pixel_layouts) - 1)];
        const auto& to = ops::pixel_layouts[t.between(0, std::ssize(ops::pixel_layouts) - 1)];
        const bool has_pairs = from.name == "yuyv" || to.name == "yuyv";
        const int64_t height = t.between(3, 6);
        const int64_t width = t.one_of({18, 70, 140}) + (has_pairs ? 0 : t.between(0, 1));
        std::vector planes{any_pixels(t, {height, width, from.components[0].step})};
        for (int i = 1; i < from.plane_count; ++i) {
          planes.push_back(
              any_pixels(t, {from.planes[i].rows(height), from.planes[i].row_bytes(width)}));
        }
        return {ops::convert_color(planes, {}, from, to, ops::color_standards[t.between(0, 3)])};
      },
      grey_level);
}

TEST(CpuImages, BlendsAndLookups) {
  const std::string kernels = check_trials(
      30,
      [](Trial& t) -> Images {
        const Value x = any_image(t, DType::u8);
        const Value back = t.coin() ? any_pixels(t, x.shape()) : Value();
        const Value indices = cast(t.coin() ? x : bitcast(x, DType::i8), DType::i64);
        return {ops::alpha_blend(x, any_pixels(t, x.shape().with(2, 1)), back),
                gather(any_pixels(t, {256}), indices, 0)};
      },
      0);
  EXPECT_NE(kernels.find("lookup"), std::string::npos);
}

TEST(CpuImages, SumsAndExtremes) {
  check_trials(
      12,
      [](Trial& t) -> Images {
        const Value image = any_pixels(t, {t.between(12'000, 110'000), t.between(1, 5)});
        const Value dim =
            any_pixels(t, {t.one_of({5, 700, 5000})}) / t.input(Tensor::scalar(3, DType::u8));
        return {reduce(ScalarFn::add, cast(image, t.coin() ? DType::i32 : DType::u64), {0}),
                ops::extreme_places(dim)};
      },
      0);
}

TEST(CpuImages, AChainPassesOverMemoryOnce) {
  Trial t(0);
  const Shape frame{1080, 1920, 3};
  const Value moved = ops::abs_diff(t.input(Tensor::zeros({DType::u8, frame})),
                                    t.input(Tensor::zeros({DType::u8, frame})));
  const Value mask = ops::where(moved > 25, scalar_like(moved, 255), 0);
  t.run({ops::morphology(ScalarFn::min, mask, {2, 2}, {2, 2})}, 1);
  EXPECT_NE(t.kernels().find("pointwise > erode"), std::string::npos) << t.kernels();
}

}  // namespace
}  // namespace foveal
