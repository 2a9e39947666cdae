#include "backends/cpu/kernels/integer_window.h"

#ifndef FOVEAL_INTEGER_WINDOW_ONCE
#define FOVEAL_INTEGER_WINDOW_ONCE
namespace foveal::cpu {
namespace {

/// An output row is made in strips, whose words stay in L1.
struct Strips {
  Strips(const DepthwiseFormat& format, const WindowAxis& across) {
    constexpr int64_t l1_words = 3072;
    const int64_t columns = l1_words / (format.channels * format.row_groups());
    pixels = std::max<int64_t>((columns - across.span()) / across.stride + 1, 16);
    // Whole vectors are written and read past the last channel.
    group_words =
        round_up(((pixels - 1) * across.stride + across.span()) * format.channels, 64) + 64;
    sums = group_words * format.row_groups();
    padding = sums + round_up(pixels * format.channels, 64) + 64;
    end = padding + group_words / 4;
  }

  int64_t pixels;
  int64_t group_words;
  int64_t sums, padding, end;  // Offsets in the scratch words.
};

}  // namespace
}  // namespace foveal::cpu
#endif

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/kernels/integer_window.cc"
#include <hwy/foreach_target.h>

#include "backends/cpu/kernels/integers-inl.h"

HWY_BEFORE_NAMESPACE();
namespace foveal::cpu::HWY_NAMESPACE {
namespace {

/// Makes a word of the bytes at each place in `rows`, less `flip`. It writes whole vectors.
template <int unit_bytes>
HWY_INLINE void weave(const uint8_t* const (&rows)[4 / unit_bytes], int64_t count, uint8_t flip,
                      int32_t* words) {
  using Unit = std::conditional_t<unit_bytes == 1, uint8_t, uint16_t>;
  const hn::ScalableTag<Unit> wide;
  const hn::Rebind<uint8_t, decltype(wide)> narrow;
  constexpr int64_t step = hn::MaxLanes(wide);
  const auto weave_at = [&](int64_t at, int64_t available) HWY_ATTR {
    const auto row = [&](int i) HWY_ATTR {
      return hn::Xor(load_some_bytes(narrow, rows[i] + at, available), hn::Set(narrow, flip));
    };
    auto* target = reinterpret_cast<Unit*>(words + at);
    if constexpr (unit_bytes == 1) {
      hn::StoreInterleaved4(row(0), row(1), row(2), row(3), wide, target);
    } else {
      hn::StoreInterleaved2(hn::PromoteTo(wide, row(0)), hn::PromoteTo(wide, row(1)), wide, target);
    }
  };
  int64_t at = 0;
  for (; at + step <= count; at += step) weave_at(at, step);
  if (at < count) weave_at(at, count - at);
}

HWY_INLINE void fill_words(int32_t* words, int64_t count, IntVec value) {
  for (int64_t at = 0; at < count; at += lanes) hn::StoreU(value, ints, words + at);
}

/// Some pixels of an output row, with the words of the input that they read.
struct Strip {
  const int32_t* words;
  int64_t group_words;
  int64_t pixels;
  bool writes_bytes;  // Otherwise sums.
  Pixels<std::byte> output;
};

/// One vector of channels along a strip. With `fixed_taps`, the weights stay in registers.
template <int unit_bytes, int fixed_groups, int fixed_taps, bool writes_bytes, class AnyPart>
HWY_INLINE void convolve_channels(const IntegerDepthwise& job, const Strip& strip, int64_t channel,
                                  const AnyPart& part) {
  const DepthwiseFormat& format = job.format;
  const int64_t groups = fixed_taps > 0 ? fixed_groups : format.row_groups();
  const int64_t taps = fixed_taps > 0 ? fixed_taps : format.columns;
  const int32_t* weights =
      job.weights + ((format.channels + lanes - 1) & -lanes) + channel * groups * taps;
  IntVec start =
      hn::LoadU(ints, job.weights + channel) * hn::Set(ints, -zero_as_unit(job.zero, unit_bytes));
  if (job.epilogue.bias != nullptr) start += load_ints(job.epilogue.bias + channel, part);
  IntVec held[std::max(fixed_groups * fixed_taps, 1)];
  FOVEAL_UNROLL
  for (int i = 0; i < fixed_groups * fixed_taps; ++i)
    held[i] = hn::LoadU(ints, weights + i * lanes);
  const Rescaler rescaler(job.epilogue.levels);
  const Vec scales = writes_bytes ? part.load(job.epilogue.scales + channel) : zero();

  const int64_t tap_step = job.window.horizontal.dilation * format.channels;
  const int64_t pixel_step = job.window.horizontal.stride * format.channels;
  const int64_t group_words = strip.group_words;
  const int64_t output_step = strip.output.stride;
  const int32_t* words = strip.words + channel;
  std::byte* output = strip.output.data + channel * (writes_bytes ? 1 : 4);
  _Pragma("GCC unroll 2") for (int64_t left = strip.pixels; left > 0;
                               --left, words += pixel_step, output += output_step) {
    DotSum<unit_bytes> sum(start);
    if constexpr (fixed_taps > 0) {
      FOVEAL_UNROLL
      for (int i = 0; i < fixed_groups * fixed_taps; ++i) {
        const int32_t* at = words + i / fixed_taps * group_words + i % fixed_taps * tap_step;
        sum.add(hn::LoadU(ints, at), held[i]);
      }
    } else {
      for (int64_t group = 0; group < groups; ++group) {
        for (int64_t tap = 0; tap < taps; ++tap) {
          sum.add(hn::LoadU(ints, words + group * group_words + tap * tap_step),
                  hn::LoadU(ints, weights + (group * taps + tap) * lanes));
        }
      }
    }
    if constexpr (writes_bytes) {
      part.store_bytes(rescaler(sum.total(), scales), reinterpret_cast<uint8_t*>(output));
    } else {
      part.store(as_floats(sum.total()), reinterpret_cast<float*>(output));
    }
  }
}

template <int unit_bytes, int size>
void convolve_strip(const IntegerDepthwise& job, const Strip& strip) {
  constexpr int groups = (size * unit_bytes + 3) / 4;
  for_each_vector(job.format.channels, [&](int64_t channel, auto part) HWY_ATTR {
    strip.writes_bytes
        ? convolve_channels<unit_bytes, groups, size, true>(job, strip, channel, part)
        : convolve_channels<unit_bytes, groups, size, false>(job, strip, channel, part);
  });
}

/// The words that output row `y` reads in input columns `columns`, which may reach into padding.
template <int unit_bytes>
HWY_INLINE void weave_strip(const IntegerDepthwise& job, int64_t y, Range columns,
                            const uint8_t* padding, int32_t* words, int64_t group_words) {
  constexpr int together = 4 / unit_bytes;
  const ByteWindow& window = job.window;
  const WindowAxis& down = window.vertical;
  const int64_t channels = job.format.channels;
  const int64_t first = std::clamp<int64_t>(0, columns.begin, columns.end);
  const int64_t end = std::clamp(window.input.width, first, columns.end);
  constexpr int to_unit = has_signed_inputs(unit_bytes) ? 128 : 0;
  const IntVec blank =
      hn::Set(ints, job.zero ^ to_unit) * hn::Set(ints, unit_bytes == 1 ? 0x01010101 : 0x10001);
  for (int64_t tap = 0; tap < down.size; tap += together, words += group_words) {
    const uint8_t* rows[together];
    for (int i = 0; i < together; ++i) {
      const int64_t row = y * down.stride - down.pad_low + (tap + i) * down.dilation;
      const bool is_inside =
          tap + i < down.size && row >= 0 && row < window.input.height && first < end;
      rows[i] = is_inside ? window.input.pixel(row, first) : padding;
    }
    fill_words(words, (first - columns.begin) * channels, blank);
    weave<unit_bytes>(rows, (end - first) * channels, (window.is_signed ? 128 : 0) ^ to_unit,
                      words + (first - columns.begin) * channels);
    fill_words(words + (end - columns.begin) * channels, (columns.end - end) * channels, blank);
  }
}

template <int unit_bytes>
void convolve_units(const IntegerDepthwise& job, int32_t* scratch) {
  const ByteWindow& window = job.window;
  const WindowAxis& across = window.horizontal;
  const DepthwiseFormat& format = job.format;
  const Strips strips(format, across);
  const int64_t step = ceil_div(window.out_width, ceil_div(window.out_width, strips.pixels));
  auto* padding = reinterpret_cast<uint8_t*>(scratch + strips.padding);
  std::memset(padding, job.zero ^ (window.is_signed ? 128 : 0), strips.group_words);
  const int64_t size = format.rows == format.columns ? format.rows : 0;
  const auto convolve = size == 3   ? convolve_strip<unit_bytes, 3>
                        : size == 5 ? convolve_strip<unit_bytes, 5>
                                    : convolve_strip<unit_bytes, 0>;
  const bool writes_bytes = job.epilogue.is_plain_rescaling();
  int32_t* sums = scratch + strips.sums;

  for (int64_t y = window.rows.begin; y < window.rows.end; ++y) {
    for (int64_t x = 0; x < window.out_width; x += step) {
      const int64_t pixels = std::min(step, window.out_width - x);
      const int64_t left = x * across.stride - across.pad_low;
      weave_strip<unit_bytes>(job, y, {left, left + (pixels - 1) * across.stride + across.span()},
                              padding, scratch, strips.group_words);
      const int64_t pixel = y * window.out_width + x;
      const Pixels<std::byte> output{window.output.data + pixel * window.output.stride,
                                     window.output.stride};
      convolve(job,
               {scratch, strips.group_words, pixels, writes_bytes,
                writes_bytes ? output
                             : Pixels{reinterpret_cast<std::byte*>(sums), format.channels * 4}});
      if (!writes_bytes) {
        cpu::finish_sums(job.epilogue.from(pixel, 0), {sums, format.channels}, pixels,
                         format.channels, output);
      }
    }
  }
}

void convolve_bytes(const IntegerDepthwise& job, std::byte* scratch) {
  auto* words = reinterpret_cast<int32_t*>(scratch);
  if constexpr (may_multiply_bytes) {
    if (job.format.unit_bytes == 1) return convolve_units<1>(job, words);
  }
  convolve_units<2>(job, words);
}

/// The taps of window `position` that lie inside `extent`, as input indices.
Range taps_inside(const WindowAxis& axis, int64_t position, int64_t extent) {
  int64_t first = position * axis.stride - axis.pad_low;
  const int64_t end = std::min(first + axis.span(), extent);
  while (first < 0) first += axis.dilation;
  return {first, end};
}

template <class Tag>
void max_pool_with(const ByteWindow& window, Tag tag) {
  using T = hn::TFromD<Tag>;
  constexpr int64_t step = hn::MaxLanes(Tag());
  const Image<const uint8_t> input = window.input;
  const int64_t down = window.vertical.dilation;
  const int64_t across = window.horizontal.dilation;
  for (int64_t y = window.rows.begin; y < window.rows.end; ++y) {
    const Range rows = taps_inside(window.vertical, y, input.height);
    for (int64_t x = 0; x < window.out_width; ++x) {
      const Range columns = taps_inside(window.horizontal, x, input.width);
      std::byte* output = window.output.data + (y * window.out_width + x) * window.output.stride;
      for (int64_t next = 0; next < input.channels; next += step) {
        // The last vector overlaps the one before it.
        const int64_t channel = std::min(next, input.channels - step);
        auto most = hn::Set(tag, std::numeric_limits<T>::lowest());
        for (int64_t i = rows.begin; i < rows.end; i += down) {
          for (int64_t j = columns.begin; j < columns.end; j += across)
            most = hn::Max(most,
                           hn::LoadU(tag, reinterpret_cast<const T*>(input.pixel(i, j)) + channel));
        }
        hn::StoreU(most, tag, reinterpret_cast<T*>(output) + channel);
      }
    }
  }
}

template <class T>
void max_pool_of(const ByteWindow& window) {
  window.input.channels >= 4 * lanes
      ? max_pool_with(window, hn::ScalableTag<T>())
      : max_pool_with(window, hn::CappedTag<T, least_pooled_channels>());
}

void max_pool_bytes(const ByteWindow& window) {
  window.is_signed ? max_pool_of<int8_t>(window) : max_pool_of<uint8_t>(window);
}

}  // namespace
}  // namespace foveal::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace foveal::cpu {

void convolve_bytes(const IntegerDepthwise& job, std::byte* scratch) {
  FOVEAL_DISPATCH_DOTS(convolve_bytes)(job, scratch);
}

int64_t convolve_bytes_scratch(const DepthwiseFormat& format, const WindowAxis& horizontal) {
  return Strips(format, horizontal).end * size_of(DType::i32);
}

void max_pool_bytes(const ByteWindow& window) { FOVEAL_DISPATCH(max_pool_bytes)(window); }

}  // namespace foveal::cpu
#endif
