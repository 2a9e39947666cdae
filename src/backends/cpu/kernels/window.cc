#include "backends/cpu/kernels/window.h"

#include <limits>

#include "core/arithmetic.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/kernels/window.cc"
#include <hwy/foreach_target.h>

#include "backends/cpu/kernels/math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace foveal::cpu::HWY_NAMESPACE {
namespace {

using Kind = WindowJob::Kind;

constexpr int tile_pixels = 8;

/// A vector of channels for `tile_pixels` neighbours in an output row.
struct Tile {
  const float* input;  // In the first window row that is inside the image, at column 0.
  const float* weights;
  float* output;
  int64_t window_rows;
  int64_t first_column;  // Of the input; it may lie in the padding.
  int64_t pixels;
  bool is_inside;  // None of its columns lies in the padding.
};

/// Bit i says whether column first + i * step is inside the image.
uint32_t columns_inside(int64_t first, int64_t step, int count, int64_t width) {
  if (first >= 0 && first + (count - 1) * step < width) return ~0U;
  if (step == 1) {
    const auto below = [&](int64_t column) {
      return (1U << std::clamp<int64_t>(column - first, 0, count)) - 1;
    };
    return below(width) & ~below(0);
  }
  uint32_t inside = 0;
  for (int i = 0; i < count; ++i, first += step)
    inside |= (first >= 0 && first < width ? 1U : 0) << i;
  return inside;
}

/// Adds one window row, `taps` wide, loading each input pixel once for all the sums that it is in.
template <Kind kind, bool is_grouped, int taps, int stride>
HWY_INLINE void add_row(const float* row, int64_t offset, int64_t step, uint32_t inside,
                        const Part& part, const float* weights, int64_t member,
                        int64_t group_channels, Vec (&sums)[tile_pixels]) {
  Vec factors[taps];
  if constexpr (kind == Kind::convolve) {
    FOVEAL_UNROLL
    for (int tap = 0; tap < taps; ++tap) factors[tap] = load(weights + tap * lanes);
  }
  FOVEAL_UNROLL
  for (int column = 0; column < (tile_pixels - 1) * stride + taps; ++column, offset += step) {
    if (HWY_UNLIKELY((inside >> column & 1) == 0)) continue;
    Vec x = part.load(row + offset);
    if constexpr (is_grouped) x = member_of_groups(x, group_channels, member);
    if constexpr (kind == Kind::maximum) {
      // A sum keeps a NaN once it has one, so the rare NaN that comes in is put there first.
      if (HWY_UNLIKELY(!hn::AllFalse(floats, hn::IsNaN(x)))) {
        FOVEAL_UNROLL
        for (int pixel = 0; pixel < tile_pixels; ++pixel) {
          if (column >= pixel * stride && column < pixel * stride + taps)
            sums[pixel] = maximum(sums[pixel], x);
        }
      }
    }
    FOVEAL_UNROLL
    for (int tap = 0; tap < taps; ++tap) {
      const int pixel = (column - tap) / stride;
      if (column < tap || (column - tap) % stride != 0 || pixel >= tile_pixels) continue;
      if constexpr (kind == Kind::convolve) accumulate(sums[pixel], x, factors[tap]);
      if constexpr (kind == Kind::sum) sums[pixel] += x;
      if constexpr (kind == Kind::maximum) sums[pixel] = at_least(sums[pixel], x);
    }
  }
}

/// A window row, `taps` columns at a time and then singly. With `taps` = 1 it takes any stride and
/// dilation; otherwise there is no dilation.
template <Kind kind, bool is_grouped, int taps, int stride>
HWY_INLINE void add_window_row(const WindowJob& job, const Tile& tile, const float* row,
                               const Part& part, const float* weights, int64_t member,
                               Vec (&sums)[tile_pixels], int64_t x = 0) {
  const WindowAxis& axis = job.horizontal;
  const int64_t spacing = taps == 1 ? axis.stride : 1;
  const int64_t step = spacing * job.input.stride;
  for (; x + taps <= axis.size; x += taps) {
    const int64_t first = tile.first_column + x * axis.dilation;
    const int64_t offset = first * job.input.stride;
    const float* factors = kind == Kind::convolve ? weights + x * lanes : nullptr;
    if (tile.is_inside) {
      add_row<kind, is_grouped, taps, stride>(row, offset, step, ~0U, part, factors, member,
                                              job.group_channels, sums);
    } else {
      const uint32_t inside =
          columns_inside(first, spacing, (tile_pixels - 1) * stride + taps, job.input.width);
      add_row<kind, is_grouped, taps, stride>(row, offset, step, inside, part, factors, member,
                                              job.group_channels, sums);
    }
  }
  if constexpr (taps > 1)
    add_window_row<kind, is_grouped, 1, 1>(job, tile, row, part, weights, member, sums, x);
}

template <Kind kind, bool is_grouped, int taps, int stride>
void run_tiles(const WindowJob& job, const Tile& tile, const Epilogue& epilogue, int64_t channels) {
  const int64_t pixel_step = job.input.stride;
  const int64_t row_step = job.vertical.dilation * job.input.width * pixel_step;
  const int64_t group_channels = is_grouped ? job.group_channels : 1;

  const int64_t vector_weights = job.vertical.size * group_channels * job.horizontal.size;
  const int64_t output_step = job.output.stride;
  const int64_t pixels = tile.pixels;
  const Vec low = splat(epilogue.low);
  const Vec high = splat(epilogue.high);

  for (int64_t channel = 0; channel < channels; channel += lanes) {
    const Part part(channels - channel);
    Vec start = splat(kind == Kind::maximum ? -std::numeric_limits<float>::infinity() : 0);
    if (epilogue.bias != nullptr) start = part.load(epilogue.bias + channel);
    Vec sums[tile_pixels];
    FOVEAL_UNROLL
    for (Vec& sum : sums) sum = start;

    const float* weights =
        kind == Kind::convolve ? tile.weights + channel * vector_weights : nullptr;
    for (int64_t y = 0; y < tile.window_rows; ++y) {
      const float* row = tile.input + y * row_step + channel;
      for (int64_t member = 0; member < group_channels; ++member) {
        add_window_row<kind, is_grouped, taps, stride>(job, tile, row, part, weights, member, sums);
        if constexpr (kind == Kind::convolve) weights += job.horizontal.size * lanes;
      }
    }
    FOVEAL_UNROLL
    for (int i = 0; i < tile_pixels; ++i) {
      if (HWY_UNLIKELY(i >= pixels)) break;
      if (HWY_UNLIKELY(epilogue.residual != nullptr)) {
        sums[i] += part.load(epilogue.residual + i * epilogue.residual_stride + channel);
      }
      part.store(at_most(at_least(sums[i], low), high), tile.output + i * output_step + channel);
    }
  }
}

using TileKernel = void (*)(const WindowJob&, const Tile&, const Epilogue&, int64_t);

template <Kind kind, bool is_grouped, int taps>
TileKernel kernel_for(const WindowAxis& axis) {
  if (axis.size < taps || axis.dilation > 1 || axis.stride > 2)
    return run_tiles<kind, is_grouped, 1, 1>;
  return axis.stride == 1 ? run_tiles<kind, is_grouped, taps, 1>
                          : run_tiles<kind, is_grouped, taps, 2>;
}

TileKernel kernel_for(const WindowJob& job) {
  const WindowAxis& axis = job.horizontal;
  if (job.kind == Kind::sum) return run_tiles<Kind::sum, false, 1, 1>;
  if (job.kind == Kind::maximum) return kernel_for<Kind::maximum, false, 3>(axis);
  if (job.group_channels > 1) return run_tiles<Kind::convolve, true, 1, 1>;
  return axis.size % 5 <= axis.size % 3 || axis.size > 12
             ? kernel_for<Kind::convolve, false, 5>(axis)
             : kernel_for<Kind::convolve, false, 3>(axis);
}

void slide_window(const WindowJob& job) {
  const TileKernel kernel = kernel_for(job);
  const WindowAxis& down = job.vertical;
  const WindowAxis& across = job.horizontal;
  const int64_t row_weights = job.group_channels * across.size;
  const int64_t span = (tile_pixels - 1) * across.stride + across.span();
  // Going down a strip, the rows that a window shares with the one above must still be in L1.
  constexpr int64_t l1_share = 6000;
  const int64_t most_channels = std::max(l1_share / (span * down.size) / lanes, int64_t{4}) * lanes;
  const int64_t block =
      round_up(ceil_div(job.input.channels, ceil_div(job.input.channels, most_channels)), lanes);

  for (int64_t x = job.columns.begin; x < job.columns.end; x += tile_pixels) {
    Tile tile{.first_column = x * across.stride - across.pad_low,
              .pixels = std::min<int64_t>(tile_pixels, job.columns.end - x)};
    tile.is_inside = tile.first_column >= 0 && tile.first_column + span <= job.input.width;
    for (int64_t channel = 0; channel < job.input.channels; channel += block) {
      const int64_t channels = std::min(block, job.input.channels - channel);
      for (int64_t y = job.rows.begin; y < job.rows.end; ++y) {
        int64_t top = y * down.stride - down.pad_low;
        int64_t skipped = 0;
        for (; top < 0 && skipped < down.size; top += down.dilation) ++skipped;
        tile.window_rows = down.size - skipped;
        while (tile.window_rows > 0 &&
               top + (tile.window_rows - 1) * down.dilation >= job.input.height) {
          --tile.window_rows;
        }
        tile.input = tile.window_rows > 0 ? job.input.pixel(top, 0) + channel : nullptr;
        if (job.weights != nullptr) {
          tile.weights = job.weights + (channel * down.size + skipped * lanes) * row_weights;
        }
        tile.output = job.output.pixel(y, x) + channel;
        const Epilogue epilogue = job.epilogue.from(y * job.output.width + x, channel);
        kernel(job, tile, epilogue, channels);
        if (epilogue.has_activation()) {
          cpu::activate(epilogue, tile.output, tile.pixels, job.output.stride, channels);
        }
      }
    }
  }
}

}  // namespace
}  // namespace foveal::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace foveal::cpu {

void slide_window(const WindowJob& job) { FOVEAL_DISPATCH(slide_window)(job); }

}  // namespace foveal::cpu
#endif
