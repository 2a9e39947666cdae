#include "backends/cpu/kernels/depthwise.h"

#include <utility>

#include "core/arithmetic.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/kernels/depthwise.cc"
#include <hwy/foreach_target.h>

#include "backends/cpu/kernels/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace foveal::cpu::HWY_NAMESPACE {
namespace {

/// Every `dilation`-th row and column of an image. A dilated window is a plain one on each of
/// these.
template <class T>
struct Grid {
  Grid(const Image<T>& image, int64_t y, int64_t x, int64_t dilation)
      : data(image.data),
        origin((y * image.width + x) * image.stride),
        height(ceil_div(Range{y, image.height}.size(), dilation)),
        width(ceil_div(Range{x, image.width}.size(), dilation)),
        pixel_step(dilation * image.stride),
        row_step(image.width * pixel_step) {}

  T* row(int64_t y) const { return data + (origin + y * row_step); }

  T* data;
  int64_t origin, height, width, pixel_step, row_step;
};

struct Grids {
  Grid<const float> input;
  Grid<float> output;
  int64_t pad_top, pad_left;
};

/// Walks along `height` output rows for one vector of channels. Each input column is loaded once
/// and added to the sums of all the windows that are open over it; then the oldest window closes.
template <int size, int down, int across, bool is_grouped, int height>
class Sweep {
 public:
  static constexpr int input_rows = (height - 1) * down + size;

  static void run(const WindowJob& job, const Grids& grids, int64_t y, const float* zeros) {
    const int64_t top = y * down - grids.pad_top;
    for (int64_t channel = 0; channel < job.input.channels; channel += lanes) {
      const float* rows[input_rows];
      FOVEAL_UNROLL
      for (int i = 0; i < input_rows; ++i) {
        rows[i] = top + i >= 0 && top + i < grids.input.height && grids.input.width > 0
                      ? grids.input.row(top + i) + channel
                      : zeros;
      }
      const Range taps_inside{-top - (height - 1) * down, grids.input.height - top};
      float* output = grids.output.row(y) + channel;
      // With no masks, a part costs a branch for each load.
      if (is_arm && channel + lanes <= job.input.channels) {
        sweep<true>(job, grids, rows, taps_inside, channel, output);
      } else {
        sweep<false>(job, grids, rows, taps_inside, channel, output);
      }
    }
  }

 private:
  static constexpr int open = (size + across - 1) / across;
  static constexpr bool holds_weights = size == 3 && registers == 32 && !is_grouped;

  template <bool is_whole>
  static HWY_INLINE void sweep(const WindowJob& job, const Grids& grids,
                               const float* const (&rows)[input_rows], Range taps_inside,
                               int64_t channel, float* output) {
    const Part part(is_whole ? lanes : job.input.channels - channel);
    const int64_t members = is_grouped ? job.group_channels : 1;
    const float* weights = job.weights + channel * size * size * members;
    const Vec bias = job.epilogue.bias != nullptr ? part.load(job.epilogue.bias + channel) : zero();
    const Vec low = splat(job.epilogue.low);
    const Vec high = splat(job.epilogue.high);
    Vec held[holds_weights ? size * size : 1];
    FOVEAL_UNROLL
    for (int tap = 0; tap < (holds_weights ? size * size : 1); ++tap)
      held[tap] = load(weights + tap * lanes);
    Vec sums[open][height];
    FOVEAL_UNROLL
    for (int i = 0; i < open * height; ++i) sums[i / height][i % height] = bias;

    const auto width = static_cast<uint64_t>(grids.input.width);
    const int64_t input_step = grids.input.pixel_step;
    const int64_t output_step = grids.output.pixel_step;
    const int64_t output_row = grids.output.row_step;
    const int64_t end = grids.output.width;
    // Window x closes with its last column, so the first few trips only open windows.
    int64_t column = size - open * across - grids.pad_left;
    for (int64_t x = 1 - open; x < end; ++x) {
      FOVEAL_UNROLL
      for (int phase = 0; phase < across; ++phase, ++column) {
        if (HWY_UNLIKELY(static_cast<uint64_t>(column) >= width)) continue;
        for (int64_t member = 0; member < members; ++member) {
          Vec pixels[input_rows];
          FOVEAL_UNROLL
          for (int i = 0; i < input_rows; ++i) {
            pixels[i] = part.load(rows[i] + column * input_step);
            if constexpr (is_grouped) pixels[i] = member_of_groups(pixels[i], members, member);
          }
          FOVEAL_UNROLL
          for (int tap_y = 0; tap_y < size; ++tap_y) {
            // On a low image, much of a tall window meets only padding.
            if (size > 3 && HWY_UNLIKELY(tap_y < taps_inside.begin || tap_y >= taps_inside.end))
              continue;
            const float* row_weights = weights + (tap_y * members + member) * size * lanes;
            FOVEAL_UNROLL
            for (int window = 0; window < open; ++window) {
              const int tap_x = size - (window + 1) * across + phase;
              if (tap_x < 0) continue;
              const Vec weight = holds_weights ? held[holds_weights ? tap_y * size + tap_x : 0]
                                               : load(row_weights + tap_x * lanes);
              FOVEAL_UNROLL
              for (int i = 0; i < height; ++i)
                accumulate(sums[window][i], pixels[i * down + tap_y], weight);
            }
          }
        }
      }
      if (HWY_LIKELY(x >= 0)) {
        FOVEAL_UNROLL
        for (int i = 0; i < height; ++i)
          part.store(at_most(at_least(sums[0][i], low), high), output + i * output_row);
        output += output_step;
      }
      FOVEAL_UNROLL
      for (int i = 0; i < open * height; ++i) {
        sums[i / height][i % height] =
            i / height + 1 < open ? sums[(i / height + 1) % open][i % height] : bias;
      }
    }
  }
};

template <int size, int down, int across, bool is_grouped, int... index>
void sweep_rows(const WindowJob& job, const float* zeros,
                std::integer_sequence<int, index...> /*heights*/) {
  static constexpr decltype(&Sweep<size, down, across, is_grouped, 1>::run) sweeps[] = {
      Sweep<size, down, across, is_grouped, index + 1>::run...};
  const int64_t dilation = job.vertical.dilation;
  const auto phase_of = [dilation](int64_t at) { return (at % dilation + dilation) % dilation; };
  for (int64_t first_y = job.rows.begin;
       first_y < std::min(job.rows.begin + dilation, job.rows.end); ++first_y) {
    for (int64_t first_x = 0; first_x < std::min(dilation, job.output.width); ++first_x) {
      const int64_t top = first_y * down - job.vertical.pad_low;
      const int64_t left = first_x - job.horizontal.pad_low;
      const Grids grids{{job.input, phase_of(top), phase_of(left), dilation},
                        {job.output, first_y, first_x, dilation},
                        (phase_of(top) - top) / dilation,
                        (phase_of(left) - left) / dilation};
      const int64_t rows = ceil_div(job.rows.end - first_y, dilation);
      for (int64_t y = 0, sweeps_left = ceil_div(rows, sizeof...(index)); sweeps_left > 0;
           --sweeps_left) {
        const int64_t height = ceil_div(rows - y, sweeps_left);
        sweeps[height - 1](job, grids, y, zeros);
        for (const int64_t end = y + height; y < end; ++y) {
          if (!job.epilogue.has_activation()) continue;
          cpu::activate(job.epilogue, grids.output.row(y), grids.output.width,
                        grids.output.pixel_step, job.output.channels);
        }
      }
    }
  }
}

/// `tallest` is as many rows as 32 registers hold the sums and a column of pixels for.
template <int size, int down, int across, int tallest, bool is_grouped = false>
bool try_shape(const WindowJob& job, float* zeros) {
  if (job.vertical.size != size || job.vertical.stride != down || job.horizontal.stride != across)
    return false;
  if (job.rows.begin * down < job.vertical.pad_low ||
      (job.rows.end - 1) * down + job.vertical.span() > job.input.height + job.vertical.pad_low) {
    const Part part(job.input.channels);
    for (int64_t x = 0; x < job.input.width; ++x) part.store(zero(), zeros + x * job.input.stride);
  }
  sweep_rows<size, down, across, is_grouped>(
      job, zeros, std::make_integer_sequence<int, tallest * registers / 32>());
  return true;
}

bool try_shapes(const WindowJob& job, float* zeros) {
  if (job.group_channels > 1)
    return try_shape<3, 1, 1, 4, true>(job, zeros) || try_shape<3, 2, 2, 4, true>(job, zeros);
  return try_shape<3, 1, 1, 4>(job, zeros) || try_shape<3, 2, 2, 4>(job, zeros) ||
         try_shape<5, 1, 1, 3>(job, zeros) || try_shape<5, 2, 2, 3>(job, zeros) ||
         try_shape<7, 1, 1, 2>(job, zeros);
}

}  // namespace
}  // namespace foveal::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace foveal::cpu {

bool try_square_depthwise(const WindowJob& job, float* scratch) {
  return job.kind == WindowJob::Kind::convolve && job.epilogue.residual == nullptr &&
         job.vertical.size == job.horizontal.size &&
         job.vertical.dilation == job.horizontal.dilation &&
         (job.vertical.dilation == 1 || job.vertical.stride == 1) && job.input.stride > 0 &&
         job.columns.size() == job.output.width && FOVEAL_DISPATCH(try_shapes)(job, scratch);
}

}  // namespace foveal::cpu
#endif
