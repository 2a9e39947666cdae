#include "backends/cpu/kernels/window_gradients.h"

#include <algorithm>
#include <limits>

#include "core/arithmetic.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/kernels/window_gradients.cc"
#include <hwy/foreach_target.h>

#include "backends/cpu/kernels/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace foveal::cpu::HWY_NAMESPACE {
namespace {

/// The n below `count` for which start + n * step lies within `extent`.
HWY_INLINE Range steps_inside(int64_t start, int64_t step, int64_t count, int64_t extent) {
  if (step == 1) return {std::max<int64_t>(-start, 0), std::min(count, extent - start)};
  return {ceil_div(std::max<int64_t>(-start, 0), step),
          std::min(count, ceil_div(std::max<int64_t>(extent - start, 0), step))};
}

/// sums += the products of `count` pixels of two images, for `width` vectors of channels.
template <int width, class AnyPart>
HWY_INLINE void add_pixel_products(const float* a, int64_t a_step, const float* b, int64_t b_step,
                                   int64_t count, const AnyPart& part, float* sums) {
  Vec totals[width];
  FOVEAL_UNROLL
  for (int j = 0; j < width; ++j) totals[j] = zero();
  for (; count > 0; --count, a += a_step, b += b_step) {
    FOVEAL_UNROLL
    for (int j = 0; j < width; ++j)
      totals[j] = hn::MulAdd(part.load(a + j * lanes), part.load(b + j * lanes), totals[j]);
  }
  FOVEAL_UNROLL
  for (int j = 0; j < width; ++j)
    part.store(part.load(sums + j * lanes) + totals[j], sums + j * lanes);
}

void add_depthwise_weight_gradient(const WindowGradientJob<const float>& job, Range rows,
                                   float* sums) {
  const WindowAxis &down = job.vertical, &across = job.horizontal;
  const int64_t channels = job.dy.channels, step = across.stride * job.input.stride;
  for (int64_t y = rows.begin; y < rows.end; ++y) {
    const int64_t top = y * down.stride - down.pad_low;
    const Range taps = steps_inside(top, down.dilation, down.size, job.input.height);
    for (int64_t column = 0; column < across.size; ++column) {
      const int64_t left = column * across.dilation - across.pad_low;
      const Range xs = steps_inside(left, across.stride, job.dy.width, job.input.width);
      for (int64_t row = taps.begin; row < taps.end && xs.size() > 0; ++row) {
        const float* a =
            job.input.pixel(top + row * down.dilation, left + xs.begin * across.stride);
        const float* b = job.dy.pixel(y, xs.begin);
        float* tap = sums + (row * across.size + column) * channels;
        int64_t at = 0;
        for (; at + 6 * lanes <= channels; at += 6 * lanes)
          add_pixel_products<6>(a + at, step, b + at, job.dy.stride, xs.size(), Whole(), tap + at);
        for (; at + 2 * lanes <= channels; at += 2 * lanes)
          add_pixel_products<2>(a + at, step, b + at, job.dy.stride, xs.size(), Whole(), tap + at);
        for (; at < channels; at += lanes) {
          add_pixel_products<1>(a + at, step, b + at, job.dy.stride, xs.size(), Part(channels - at),
                                tap + at);
        }
      }
    }
  }
}

void depthwise_data_gradient(const WindowGradientJob<float>& job, Range rows,
                             const float* weights) {
  const WindowAxis &down = job.vertical, &across = job.horizontal;
  const int64_t channels = job.dy.channels, step = across.stride * job.input.stride;
  for (int64_t y = rows.begin; y < rows.end; ++y) {
    // The row stays in cache while each tap adds to it.
    std::fill_n(job.input.pixel(y, 0), job.input.width * job.input.stride, 0);
    for (int64_t row = 0; row < down.size; ++row) {
      const int64_t start = y + down.pad_low - row * down.dilation;
      if (start < 0 || start % down.stride != 0 || start / down.stride >= job.dy.height) continue;
      for (int64_t column = 0; column < across.size; ++column) {
        const int64_t left = column * across.dilation - across.pad_low;
        const Range xs = steps_inside(left, across.stride, job.dy.width, job.input.width);
        if (xs.size() == 0) continue;
        const float* tap = weights + (row * across.size + column) * channels;
        const float* dy = job.dy.pixel(start / down.stride, xs.begin);
        float* dx = job.input.pixel(y, left + xs.begin * across.stride);
        for (int64_t x = xs.begin; x < xs.end; ++x, dy += job.dy.stride, dx += step) {
          for_each_vector(channels, [&](int64_t at, auto part) HWY_ATTR {
            part.store(hn::MulAdd(part.load(dy + at), part.load(tap + at), part.load(dx + at)),
                       dx + at);
          });
        }
      }
    }
  }
}

struct PoolTaps {
  int64_t rows, columns, row_step, column_step;
};
template <class AnyPart>
HWY_INLINE void add_to_winner(const PoolTaps& taps, const float* x, Vec dy, const AnyPart& part,
                              float* dx) {
  const auto for_each_tap = [&](const auto& body) HWY_ATTR {
    for (int64_t row = 0; row < taps.rows; ++row) {
      for (int64_t column = 0; column < taps.columns; ++column)
        body(row * taps.row_step + column * taps.column_step);
    }
  };
  Vec best = splat(-std::numeric_limits<float>::infinity());
  for_each_tap([&](int64_t at) HWY_ATTR { best = at_least(best, part.load(x + at)); });
  for_each_tap([&](int64_t at) HWY_ATTR {
    const Vec value = part.load(x + at);
    const auto loses = value < best;
    part.store(part.load(dx + at) + hn::IfThenZeroElse(loses, dy), dx + at);
    dy = hn::IfThenElseZero(loses, dy);
  });
}

void max_pool_gradient(const WindowGradientJob<float>& job, const float* x) {
  const WindowAxis &down = job.vertical, &across = job.horizontal;
  const Image<float>& dx = job.input;
  int64_t cleared = 0;
  const auto clear_to = [&](int64_t row) HWY_ATTR {
    for (; cleared < std::min(row, dx.height) * dx.width; ++cleared) {
      for_each_vector(dx.channels, [&](int64_t at, auto part) HWY_ATTR {
        part.store(zero(), dx.data + cleared * dx.stride + at);
      });
    }
  };
  for (int64_t y = 0; y < job.dy.height; ++y) {
    const int64_t top = y * down.stride - down.pad_low;
    const Range rows = steps_inside(top, down.dilation, down.size, dx.height);
    clear_to(top + down.span());
    for (int64_t column = 0; column < job.dy.width; ++column) {
      const int64_t left = column * across.stride - across.pad_low;
      const Range columns = steps_inside(left, across.dilation, across.size, dx.width);
      if (rows.size() == 0 || columns.size() == 0) continue;
      const PoolTaps taps{rows.size(), columns.size(), down.dilation * dx.width * dx.stride,
                          across.dilation * dx.stride};
      float* corner =
          dx.pixel(top + rows.begin * down.dilation, left + columns.begin * across.dilation);
      for_each_vector(dx.channels, [&](int64_t at, auto part) HWY_ATTR {
        add_to_winner(taps, x + (corner - dx.data) + at, part.load(job.dy.pixel(y, column) + at),
                      part, corner + at);
      });
    }
  }
  clear_to(dx.height);
}

/// Where a tap falls in an input that is spread out; negative between or outside its elements.
HWY_INLINE int64_t source_of(const WindowAxis& along, int64_t place, int64_t tap, int64_t extent) {
  int64_t at = place * along.stride + tap * along.dilation - along.pad_low;
  if (along.input_dilation > 1)
    at = at % along.input_dilation == 0 ? at / along.input_dilation : -1;
  return at < extent ? at : -1;
}

HWY_INLINE void copy_or_clear(const float* source, int64_t count, float* target) {
  for_each_vector(count, [&](int64_t at, auto part) HWY_ATTR {
    part.store(source != nullptr ? part.load(source + at) : zero(), target + at);
  });
}

void unfold_windows(const Image<const float>& input, const WindowAxis& vertical,
                    const WindowAxis& horizontal, int64_t width, Range pixels, Range columns,
                    float* target, int64_t stride) {
  const WindowAxis down = vertical, across = horizontal;
  const int64_t channels = input.channels, row_length = across.size * channels;
  const bool taps_adjoin =
      across.dilation == 1 && across.input_dilation == 1 && input.stride == channels;
  for (int64_t begin = columns.begin, end = 0; begin < columns.end; begin = end) {
    const int64_t row = begin / row_length, skipped = begin % row_length;
    const int64_t first_tap = skipped / channels, first_channel = skipped % channels;
    end = std::min(columns.end, (row + 1) * row_length);
    const int64_t last_tap = (end - 1) % row_length / channels;
    float* into = target + (begin - columns.begin);
    int64_t y = pixels.begin / width, x = pixels.begin % width;
    for (int64_t count = pixels.size(); count > 0; --count, into += stride) {
      const int64_t from_y = source_of(down, y, row, input.height);
      const int64_t left = x * across.stride - across.pad_low;
      if (from_y < 0) {
        copy_or_clear(nullptr, end - begin, into);
      } else if (taps_adjoin && left + first_tap >= 0 && left + last_tap < input.width) {
        copy_or_clear(input.pixel(from_y, left + first_tap) + first_channel, end - begin, into);
      } else {
        for (int64_t tap = first_tap, channel = first_channel, done = 0; tap <= last_tap; ++tap) {
          const int64_t from_x = source_of(across, x, tap, input.width);
          const int64_t length = std::min(channels - channel, end - begin - done);
          copy_or_clear(from_x < 0 ? nullptr : input.pixel(from_y, from_x) + channel, length,
                        into + done);
          done += length;
          channel = 0;
        }
      }
      if (++x == width) x = 0, ++y;
    }
  }
}

}  // namespace
}  // namespace foveal::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace foveal::cpu {

void add_depthwise_weight_gradient(const WindowGradientJob<const float>& job, Range rows,
                                   float* sums) {
  FOVEAL_DISPATCH(add_depthwise_weight_gradient)(job, rows, sums);
}

void depthwise_data_gradient(const WindowGradientJob<float>& job, Range rows,
                             const float* weights) {
  FOVEAL_DISPATCH(depthwise_data_gradient)(job, rows, weights);
}

void max_pool_gradient(const WindowGradientJob<float>& job, const float* x) {
  FOVEAL_DISPATCH(max_pool_gradient)(job, x);
}

void unfold_windows(const Image<const float>& input, const WindowAxis& vertical,
                    const WindowAxis& horizontal, int64_t width, Range pixels, Range columns,
                    float* target, int64_t stride) {
  FOVEAL_DISPATCH(unfold_windows)(input, vertical, horizontal, width, pixels, columns, target,
                                  stride);
}

}  // namespace foveal::cpu
#endif
