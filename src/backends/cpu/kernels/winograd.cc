#include "backends/cpu/kernels/winograd.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/kernels/winograd.cc"
#include <hwy/foreach_target.h>

#include "backends/cpu/kernels/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace foveal::cpu::HWY_NAMESPACE {
namespace {

// The one-dimensional transforms. For n = 2 their points are 0, 1, -1 and infinity. For n = 4 they
// are 0, a, -a, b, -b and infinity; these two give half the rounding error of the usual 1 and 2,
// and their powers are exact.
constexpr float a = 0.625F;
constexpr float b = 1.5F;

/// even + factor * odd, and even - factor * odd.
HWY_INLINE void both_signs(Vec even, float factor, Vec odd, Vec& plus, Vec& minus) {
  plus = hn::MulAdd(splat(factor), odd, even);
  minus = hn::NegMulAdd(splat(factor), odd, even);
}

HWY_INLINE void transform_input(const Vec (&x)[4], Vec (&y)[4]) {
  y[0] = x[0] - x[2];
  y[1] = x[1] + x[2];
  y[2] = x[2] - x[1];
  y[3] = x[3] - x[1];
}

HWY_INLINE void transform_input(const Vec (&x)[6], Vec (&y)[6]) {
  const Vec even_at_a = hn::NegMulAdd(splat(b * b), x[2], x[4]);
  const Vec odd_at_a = hn::NegMulAdd(splat(b * b), x[1], x[3]);
  const Vec even_at_b = hn::NegMulAdd(splat(a * a), x[2], x[4]);
  const Vec odd_at_b = hn::NegMulAdd(splat(a * a), x[1], x[3]);
  y[0] = hn::NegMulAdd(splat(a * a), hn::NegMulAdd(splat(b * b), x[0], x[2]), even_at_a);
  both_signs(even_at_a, a, odd_at_a, y[1], y[2]);
  both_signs(even_at_b, b, odd_at_b, y[3], y[4]);
  y[5] = hn::NegMulAdd(splat(a * a), odd_at_a, hn::NegMulAdd(splat(b * b), x[3], x[5]));
}

HWY_INLINE void transform_weights(const Vec (&x)[3], Vec (&y)[4]) {
  y[0] = x[0];
  y[1] = (x[0] + x[2] + x[1]) * splat(0.5F);
  y[2] = (x[0] + x[2] - x[1]) * splat(0.5F);
  y[3] = x[2];
}

HWY_INLINE void transform_weights(const Vec (&x)[3], Vec (&y)[6]) {
  y[0] = x[0] * splat(1 / (a * a * b * b));
  both_signs(hn::MulAdd(splat(a * a), x[2], x[0]), a, x[1], y[1], y[2]);
  both_signs(hn::MulAdd(splat(b * b), x[2], x[0]), b, x[1], y[3], y[4]);
  FOVEAL_UNROLL
  for (int i = 1; i <= 4; ++i) y[i] *= splat(1 / (2 * (i <= 2 ? a * a : -b * b) * (a * a - b * b)));
  y[5] = x[2];
}

HWY_INLINE void transform_output(const Vec (&x)[4], Vec (&y)[2]) {
  y[0] = x[0] + x[1] + x[2];
  y[1] = x[1] - x[2] + x[3];
}

HWY_INLINE void transform_output(const Vec (&x)[6], Vec (&y)[4]) {
  const Vec even_at_a = x[1] + x[2];
  const Vec odd_at_a = x[1] - x[2];
  const Vec even_at_b = x[3] + x[4];
  const Vec odd_at_b = x[3] - x[4];
  y[0] = x[0] + even_at_a + even_at_b;
  y[1] = hn::MulAdd(splat(b), odd_at_b, splat(a) * odd_at_a);
  y[2] = hn::MulAdd(splat(b * b), even_at_b, splat(a * a) * even_at_a);
  y[3] = hn::MulAdd(splat(b * b * b), odd_at_b, hn::MulAdd(splat(a * a * a), odd_at_a, x[5]));
}

/// The adjoint of the output's transform.
HWY_INLINE void transform_back(const Vec (&x)[4], Vec (&y)[6]) {
  y[0] = x[0];
  both_signs(hn::MulAdd(splat(a * a), x[2], x[0]), a, hn::MulAdd(splat(a * a), x[3], x[1]), y[1],
             y[2]);
  both_signs(hn::MulAdd(splat(b * b), x[2], x[0]), b, hn::MulAdd(splat(b * b), x[3], x[1]), y[3],
             y[4]);
  y[5] = x[3];
}

/// The adjoint of the weights' transform.
HWY_INLINE void transform_back(const Vec (&x)[6], Vec (&y)[3]) {
  constexpr float at_a = 1 / (2 * a * a * (a * a - b * b)),
                  at_b = 1 / (2 * b * b * (b * b - a * a));
  const Vec even_at_a = (x[1] + x[2]) * splat(at_a), even_at_b = (x[3] + x[4]) * splat(at_b);
  y[0] = hn::MulAdd(splat(1 / (a * a * b * b)), x[0], even_at_a + even_at_b);
  y[1] = hn::MulAdd(splat(a * at_a), x[1] - x[2], splat(b * at_b) * (x[3] - x[4]));
  y[2] = hn::MulAdd(splat(a * a), even_at_a, hn::MulAdd(splat(b * b), even_at_b, x[5]));
}

enum class Stage : uint8_t { input, weights, output, cotangent, tap_gradients };

/// How many values an axis with `size` outputs has before or after a stage. One with a single
/// output is left as it is.
constexpr int count_before(Stage stage, int size) {
  if (size == 1) return 1;
  if (stage == Stage::cotangent) return size;
  return stage == Stage::weights ? 3 : size + 2;
}
constexpr int count_after(Stage stage, int size) {
  if (stage == Stage::tap_gradients) return 3;
  return size == 1 || stage == Stage::output ? size : size + 2;
}

template <Stage stage, int from, int to>
HWY_INLINE void transform_line(const Vec (&x)[from], Vec (&y)[to]) {
  if constexpr (from == 1) {
    y[0] = x[0];
  } else if constexpr (stage == Stage::input) {
    transform_input(x, y);
  } else if constexpr (stage == Stage::weights) {
    transform_weights(x, y);
  } else if constexpr (stage == Stage::output) {
    transform_output(x, y);
  } else {
    transform_back(x, y);
  }
}

/// Transforms the rows that `read(y, x)` gives, then the columns, and hands the results to
/// `write(y, x, value)`.
template <Stage stage, int height, int width, class Read, class Write>
HWY_INLINE void transform_tile(const Read& read, const Write& write) {
  constexpr int rows = count_before(stage, height);
  constexpr int columns = count_before(stage, width);
  constexpr int new_rows = count_after(stage, height);
  constexpr int new_columns = count_after(stage, width);
  Vec halfway[rows][new_columns];
  FOVEAL_UNROLL
  for (int y = 0; y < rows; ++y) {
    Vec row[columns];
    FOVEAL_UNROLL
    for (int x = 0; x < columns; ++x) row[x] = read(y, x);
    transform_line<stage>(row, halfway[y]);
  }
  FOVEAL_UNROLL
  for (int x = 0; x < new_columns; ++x) {
    Vec column[rows];
    FOVEAL_UNROLL
    for (int y = 0; y < rows; ++y) column[y] = halfway[y][x];
    Vec results[new_rows];
    transform_line<stage>(column, results);
    FOVEAL_UNROLL
    for (int y = 0; y < new_rows; ++y) write(y, x, results[y]);
  }
}

/// Bit y * columns + x says whether that pixel of a rectangle at (top, left) is in the image.
template <int rows, int columns, class T>
uint64_t pixels_inside(const Image<T>& image, int64_t top, int64_t left) {
  uint64_t row = 0;
  for (int x = 0; x < columns; ++x) row |= (left + x >= 0 && left + x < image.width ? 1 : 0) << x;
  uint64_t inside = 0;
  for (int y = 0; y < rows; ++y) {
    if (top + y >= 0 && top + y < image.height) inside |= row << y * columns;
  }
  return inside;
}

template <int tall, int wide, Stage stage = Stage::input>
void input_tiles(const Image<const float>& input, int64_t pad_top, int64_t pad_left,
                 const WinogradTiles& points) {
  constexpr int side = count_after(stage, wide), read = count_before(stage, wide);
  const int64_t pixel_step = input.stride;
  const int64_t row_step = input.width * pixel_step;
  const int64_t point_step = points.point_stride;
  for (int64_t tile = points.tiles.begin; tile < points.tiles.end; ++tile) {
    const int64_t top = tile / points.across * tall - pad_top;
    const int64_t left = tile % points.across * wide - pad_left;
    const uint64_t inside = pixels_inside<count_before(stage, tall), read>(input, top, left);
    for (int64_t channel = 0; channel < input.channels; channel += lanes) {
      const Part part(input.channels - channel);
      const float* source = input.data;
      const int64_t corner = top * row_step + left * pixel_step + channel;
      float* target = points.data + (tile - points.tiles.begin) * points.tile_stride + channel;
      transform_tile<stage, tall, wide>(
          [&](int y, int x) HWY_ATTR {
            if (HWY_UNLIKELY((inside >> (y * read + x) & 1) == 0)) return zero();
            const float* pixel = source + (corner + y * row_step + x * pixel_step);
            // The next tile's new columns.
            if (x >= read - wide && wide > 1)
              prefetch_to_l2(reinterpret_cast<uintptr_t>(pixel) +
                             wide * pixel_step * sizeof(float));
            return part.load(pixel);
          },
          [&](int y, int x, Vec v) HWY_ATTR { store(v, target + (y * side + x) * point_step); });
    }
  }
}

template <int tall, int wide>
void output_tiles(const WinogradTiles& points, const Image<float>& output,
                  const Epilogue& epilogue) {
  constexpr int side = count_after(Stage::input, wide);
  const int64_t point_step = points.point_stride;
  const int64_t width = output.width;
  const int64_t pixel_step = output.stride;
  const Vec low = splat(epilogue.low);
  const Vec high = splat(epilogue.high);
  for (int64_t tile = points.tiles.begin; tile < points.tiles.end; ++tile) {
    const int64_t top = tile / points.across * tall;
    const int64_t left = tile % points.across * wide;
    const uint64_t inside = pixels_inside<tall, wide>(output, top, left);
    for (int64_t channel = 0; channel < output.channels; channel += lanes) {
      const Part part(output.channels - channel);
      const Epilogue here = epilogue.from(top * width + left, channel);
      const Vec bias = here.bias != nullptr ? part.load(here.bias) : zero();
      const float* source =
          points.data + (tile - points.tiles.begin) * points.tile_stride + channel;
      float* target = output.pixel(top, left) + channel;
      transform_tile<Stage::output, tall, wide>(
          [&](int y, int x) HWY_ATTR { return part.load(source + (y * side + x) * point_step); },
          [&](int y, int x, Vec v) HWY_ATTR {
            if (HWY_UNLIKELY((inside >> (y * wide + x) & 1) == 0)) return;
            const int64_t pixel = y * width + x;
            if (here.residual != nullptr)
              v += part.load(here.residual + pixel * here.residual_stride);
            part.store(at_most(at_least(v + bias, low), high), target + pixel * pixel_step);
          });
    }
    if (!epilogue.has_activation()) continue;
    for (int64_t y = top; y < std::min(top + tall, output.height); ++y) {
      cpu::activate(epilogue, output.pixel(y, left), std::min<int64_t>(wide, width - left),
                    pixel_step, output.channels);
    }
  }
}

template <int tall, int wide>
void weight_tiles(const float* taps, int64_t count, float* points, int64_t point_stride) {
  constexpr int side = count_after(Stage::input, wide);
  for (int64_t at = 0; at < count; at += lanes) {
    transform_tile<Stage::weights, tall, wide>(
        [&](int y, int x) HWY_ATTR {
          return load(taps + (y * count_before(Stage::weights, wide) + x) * count + at);
        },
        [&](int y, int x, Vec v)
            HWY_ATTR { store(v, points + (y * side + x) * point_stride + at); });
  }
}

void cotangent_points(const Image<const float>& cotangent, const WinogradTiles& points) {
  input_tiles<4, 4, Stage::cotangent>(cotangent, 0, 0, points);
}

void tap_gradients(const float* points, int64_t point_stride, int64_t count, float* taps,
                   int64_t tap_stride) {
  for (int64_t at = 0; at < count; at += lanes) {
    const Part part(count - at);
    transform_tile<Stage::tap_gradients, 4, 4>(
        [&](int y, int x) HWY_ATTR { return load(points + (y * 6 + x) * point_stride + at); },
        [&](int y, int x, Vec v) HWY_ATTR { part.store(v, taps + (y * 3 + x) * tap_stride + at); });
  }
}

template <int tall, int wide>
constexpr WinogradTransforms transforms{input_tiles<tall, wide>, output_tiles<tall, wide>,
                                        weight_tiles<tall, wide>};

const WinogradTransforms& transforms_for(WinogradShape shape) {
  if (shape.width == 1) return transforms<4, 1>;
  return shape.width == 2 ? transforms<2, 2> : transforms<4, 4>;
}

}  // namespace
}  // namespace foveal::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace foveal::cpu {

const WinogradTransforms& winograd_transforms(WinogradShape shape) {
  return FOVEAL_DISPATCH(transforms_for)(shape);
}

void winograd_cotangent_points(const Image<const float>& cotangent, const WinogradTiles& points) {
  FOVEAL_DISPATCH(cotangent_points)(cotangent, points);
}

void winograd_tap_gradients(const float* points, int64_t point_stride, int64_t count, float* taps,
                            int64_t tap_stride) {
  FOVEAL_DISPATCH(tap_gradients)(points, point_stride, count, taps, tap_stride);
}

}  // namespace foveal::cpu
#endif
