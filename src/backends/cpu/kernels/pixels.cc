#include "backends/cpu/kernels/pixels.h"

#include <new>
#include <utility>

#include "core/arithmetic.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/kernels/pixels.cc"
#include <hwy/foreach_target.h>

#include "backends/cpu/kernels/pixel_vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace foveal::cpu::HWY_NAMESPACE {
namespace {

/// The source rows that a line draws on.
struct LineTaps {
  HWY_INLINE LineTaps(const PixelTaps& down, int64_t line)
      : first(down.firsts[line]),
        count(std::min<int64_t>(down.taps, down.last + 1 - first)),
        weights(down.weights + line * down.pixel_stride) {
    while (count > 1 && weights[count - 1] == 0) --count;
  }

  int64_t first, count;
  const float* weights;
};

// With few taps, each source row is filtered across once, and kept while lines draw on it.

/// The source columns that a line draws on.
HWY_INLINE Range columns_of(const FrameSampling& frame) {
  const auto [least, most] = std::minmax(frame.across.firsts[frame.pixels.begin],
                                         frame.across.firsts[frame.pixels.end - 1]);
  return {least, most + frame.across.taps};
}

/// Whether each vector of a line draws on no more columns than it has lanes.
bool enlarges(const FrameSampling& frame) {
  const PixelTaps& across = frame.across;
  const Range pixels = frame.pixels;
  for (int64_t at = pixels.begin; at < pixels.end; at += lanes) {
    if (std::abs(across.firsts[at + lanes - 1] - across.firsts[at]) + across.taps > lanes)
      return false;
  }
  return across.taps > 1 && columns_of(frame).size() <= pixels.size() + lanes;
}

template <int words>
HWY_INLINE PixelPicker<words> picker_from(const FrameSampling& frame, int64_t column) {
  using Picker = PixelPicker<words>;
  const auto last = static_cast<int32_t>(frame.width - 1);
  const auto first = static_cast<int32_t>(std::min<int64_t>(column, last));
  return {*frame.layout, frame.width,
          hn::Min(hn::Iota(ints, 0) + Picker::all(first), Picker::all(last)), first,
          std::min<int32_t>(first + lanes - 1, last)};
}

template <int words>
void aim_pickers(const FrameSampling& frame) {
  using Picker = PixelPicker<words>;
  static_assert(sizeof(Picker) <= picker_pixel_bytes * lanes);
  const PixelTaps& across = frame.across;
  auto* picker = reinterpret_cast<Picker*>(frame.pickers);
  if (frame.enlarges) {
    const Range columns = columns_of(frame);
    for (int64_t x = columns.begin; x < columns.end; x += lanes) {
      new (picker++) Picker(picker_from<words>(frame, x));
    }
    return;
  }
  for (int64_t at = frame.pixels.begin; at < frame.pixels.end; at += lanes) {
    const auto [least, most] = std::minmax(across.firsts[at], across.firsts[at + lanes - 1]);
    for (int32_t tap = 0; tap < across.taps; ++tap) {
      const auto columns = hn::LoadU(ints, across.firsts + at) + Picker::all(tap);
      new (picker++) Picker(*frame.layout, frame.width, hn::Min(columns, Picker::all(across.last)),
                            std::min(least + tap, across.last), std::min(most + tap, across.last));
    }
  }
}

/// Gives the three components of each vector side by side. Row `next` is prefetched.
template <int words>
HWY_NOINLINE void filter_picked(const FrameSampling& frame, int64_t y, int64_t next,
                                float* result) {
  const PixelRow<words> row(frame, y);
  const PixelRow<words> next_row(frame, next);
  const ToRgb to_rgb(frame);
  const PixelTaps across = frame.across;
  const auto* picker = reinterpret_cast<const PixelPicker<words>*>(frame.pickers);
  for (int64_t at = frame.pixels.begin, end = frame.pixels.end; at < end; at += lanes) {
    picker->prefetch(next_row);
    PixelVectors sum = no_pixels();
    for (int64_t tap = 0; tap < across.taps; ++tap, ++picker) {
      sum = plus_weighted(sum, to_rgb(picker->pick(row)),
                          load(across.weights + tap * across.tap_stride + at));
    }
    store_planes(sum, result, lanes);
    result += 3 * lanes;
  }
}

/// The same where each pixel is used many times over, and so is converted first.
template <int words>
HWY_NOINLINE void filter_enlarged(const FrameSampling& frame, int64_t y, float* converted,
                                  float* result) {
  const PixelRow<words> row(frame, y);
  const ToRgb to_rgb(frame);
  const Range columns = columns_of(frame);
  const int64_t stride = round_up(columns.size(), lanes);
  const auto* picker = reinterpret_cast<const PixelPicker<words>*>(frame.pickers);
  for (int64_t x = 0; x < stride; x += lanes, ++picker) {
    store_planes(to_rgb(picker->pick(row)), converted + x, stride);
  }
  const PixelTaps across = frame.across;
  for (int64_t at = frame.pixels.begin, end = frame.pixels.end; at < end; at += lanes) {
    const int32_t least = std::min(across.firsts[at], across.firsts[at + lanes - 1]);
    const PixelVectors near = load_planes(converted + (least - columns.begin), stride);
    auto places = hn::LoadU(ints, across.firsts + at) - hn::Set(ints, least);
    PixelVectors sum = no_pixels();
    for (int64_t tap = 0; tap < across.taps; ++tap, places += hn::Set(ints, 1)) {
      const auto order = hn::IndicesFromVec(floats, places);
      sum = plus_weighted(sum,
                          {hn::TableLookupLanes(near.x, order), hn::TableLookupLanes(near.y, order),
                           hn::TableLookupLanes(near.z, order)},
                          load(across.weights + tap * across.tap_stride + at));
    }
    store_planes(sum, result, lanes);
    result += 3 * lanes;
  }
}

template <int words>
void sample_picked(FrameSampling& frame, int64_t line, float* result, int64_t channel_stride) {
  const LineTaps taps(frame.down, line);
  const int64_t count = frame.pixels.size();
  const int64_t row_floats = 3 * round_up(count, lanes);
  const float* rows[most_picked_taps];
  for (int64_t tap = 0; tap < taps.count; ++tap) {
    const int64_t y = taps.first + tap;
    float* row = frame.rows + y % most_picked_taps * row_floats;
    rows[tap] = row;
    if (std::exchange(frame.kept[y % most_picked_taps], y) == y) continue;
    if (frame.enlarges) {
      filter_enlarged<words>(frame, y, frame.rows + most_picked_taps * row_floats, row);
    } else {
      const int64_t next = std::min<int64_t>(frame.down.firsts[line + 2] + tap, frame.down.last);
      filter_picked<words>(frame, y, next, row);
    }
  }
  const PixelMatrix mix(frame.recipe->mix);
  const auto write = [&](const auto& blend) HWY_ATTR {
    for_each_vector(count, [&](int64_t at, auto part) HWY_ATTR {
      const PixelVectors mixed = mix(within_bytes(blend(3 * at)));
      part.store(mixed.x, result + at);
      part.store(mixed.y, result + channel_stride + at);
      part.store(mixed.z, result + 2 * channel_stride + at);
    });
  };
  if (taps.count == 2) {
    return write([upper = rows[0], lower = rows[1], above = splat(taps.weights[0]),
                  below = splat(taps.weights[1])](int64_t at) HWY_ATTR {
      return plus_weighted(plus_weighted(no_pixels(), load_planes(upper + at, lanes), above),
                           load_planes(lower + at, lanes), below);
    });
  }
  write([&](int64_t at) HWY_ATTR {
    PixelVectors sum = no_pixels();
    for (int64_t tap = 0; tap < taps.count; ++tap) {
      sum = plus_weighted(sum, load_planes(rows[tap] + at, lanes), splat(taps.weights[tap]));
    }
    return sum;
  });
}

// With many taps, a line's source rows are blended first, at every column.

/// Adds a few rows to the blend, and prefetches as many below them.
template <int words>
HWY_NOINLINE void blend_source_rows(const FrameSampling& frame, const LineTaps& taps, Range some,
                                    Range columns) {
  using Picker = PixelPicker<words>;
  const ops::PixelLayout& layout = *frame.layout;
  PixelRow<words> rows[most_picked_taps];
  const int64_t count = some.size();
  for (int64_t i = 0; i < count; ++i) rows[i] = {frame, taps.first + some.begin + i};
  const ToRgb to_rgb(frame);
  const float* weights = taps.weights + some.begin;
  float* blended = frame.rows;
  const int64_t stride = frame.row_stride;
  const auto blend_at = [&](int64_t x, const auto& pick) HWY_ATTR {
    PixelVectors sum = some.begin == 0 ? no_pixels() : load_planes(blended + x, stride);
    for (int64_t i = 0; i < count; ++i) {
      sum = plus_weighted(sum, to_rgb(pick(rows[i])), splat(weights[i]));
    }
    store_planes(sum, blended + x, stride);
  };

  int64_t x = columns.begin / lanes * lanes;
  int64_t vector_steps[words];
  int64_t skipped[words];
  int64_t ahead[words];
  int64_t end = columns.end;
  for (int i = 0; i < words; ++i) {
    const ops::ComponentLayout& component = layout.components[i];
    vector_steps[i] = (lanes * component.step) >> (component.shared_by / 2);
    ahead[i] = most_picked_taps * frame.strides[component.plane];
    skipped[i] = x / lanes * vector_steps[i];
    const int64_t room = layout.planes[component.plane].row_bytes(frame.width);
    end = std::min(end, (room - Picker::vector_bytes) / vector_steps[i] * lanes);
  }
  const Picker adjacent(layout, ops::longest_image_side, hn::Iota(ints, 0), 0, lanes - 1);
  for (const Picker picker = adjacent; x < end; x += lanes) {
    blend_at(x, [&](const auto& row) HWY_ATTR {
      FOVEAL_UNROLL
      for (int i = 0; i < words; ++i) {
        prefetch_to_l2(reinterpret_cast<uintptr_t>(row.bytes[i]) + skipped[i] + ahead[i]);
      }
      return picker.pick_adjacent(row, skipped);
    });
    FOVEAL_UNROLL
    for (int i = 0; i < words; ++i) skipped[i] += vector_steps[i];
  }
  // Near the end of a row, a whole vector of bytes would reach past it.
  for (; x < columns.end; x += lanes) {
    const Picker picker = picker_from<words>(frame, x);
    blend_at(x, [&](const auto& row) HWY_ATTR { return picker.pick(row); });
  }
}

/// Four pixels at a time, as sums across lanes.
HWY_NOINLINE void filter_blended(const PixelTaps& table, const float* row, Range pixels,
                                 float* result) {
  const PixelTaps across = table;
  for (int64_t at = pixels.begin; at < pixels.end; at += 4, result += 4) {
    const float* weights = across.weights + at * across.pixel_stride;
    Vec sums[4] = {zero(), zero(), zero(), zero()};
    for_each_vector(across.taps, [&](int64_t tap, auto part) HWY_ATTR {
      FOVEAL_UNROLL
      for (int i = 0; i < 4; ++i) {
        sums[i] = hn::MulAdd(part.load(row + across.firsts[at + i] + tap),
                             part.load(weights + i * across.pixel_stride + tap), sums[i]);
      }
    });
    const hn::CappedTag<float, 4> four;
    float all[lanes];
    store(sums_of(sums), all);
    hn::StoreU(hn::LoadU(four, all), four, result);
  }
}

template <int words>
void sample_blended(const FrameSampling& frame, int64_t line, float* result,
                    int64_t channel_stride) {
  const PixelTaps& across = frame.across;
  const LineTaps taps(frame.down, line);
  for (int64_t tap = 0; tap < taps.count; tap += most_picked_taps) {
    blend_source_rows<words>(frame, taps, {tap, std::min(tap + most_picked_taps, taps.count)},
                             columns_of(frame));
  }
  for (int i = 0; i < 3; ++i) {
    filter_blended(across, frame.rows + i * frame.row_stride, frame.pixels,
                   result + i * channel_stride);
  }
  const PixelMatrix mix(frame.recipe->mix);
  for (int64_t at = 0, count = frame.pixels.size(); at < count; at += lanes) {
    store_planes(mix(within_bytes(load_planes(result + at, channel_stride))), result + at,
                 channel_stride);
  }
}

/// Calls `body` with the number of words that hold a pixel, as a type.
template <class Body>
HWY_INLINE void with_words_of(const ops::PixelLayout& layout, const Body& body) {
  // Pixels of three bytes straddle words.
  const int words = layout.planes[0].cell_bytes == 3 ? 3 : layout.plane_count;
  if (words == 1) return body(std::integral_constant<int, 1>());
  if (words == 2) return body(std::integral_constant<int, 2>());
  body(std::integral_constant<int, 3>());
}

void aim_sampling(FrameSampling& frame, Range pixels) {
  frame.pixels = pixels;
  frame.kept.fill(-1);
  if (!frame.picks) return;
  frame.enlarges = enlarges(frame);
  with_words_of(*frame.layout, [&](auto words) HWY_ATTR { aim_pickers<words>(frame); });
}

void sample_line(FrameSampling& frame, int64_t line, float* result, int64_t channel_stride) {
  with_words_of(*frame.layout, [&](auto words) HWY_ATTR {
    if (frame.picks) return sample_picked<words>(frame, line, result, channel_stride);
    sample_blended<words>(frame, line, result, channel_stride);
  });
}

void fill_pixels(float number, int64_t count, float* result) {
  for_each_vector(count,
                  [&](int64_t at, auto part) HWY_ATTR { part.store(splat(number), result + at); });
}

void interleave_channels(const float* rows, int64_t channel_stride, int64_t count, float* result) {
  for (int64_t at = 0; at < count; at += lanes) {
    hn::StoreInterleaved3(load(rows + at), load(rows + channel_stride + at),
                          load(rows + 2 * channel_stride + at), floats, result + 3 * at);
  }
}

void store_pixels(const float* numbers, int64_t count, DType dtype, std::byte* result) {
  if (dtype == DType::f32) {
    std::memcpy(result, numbers, count * sizeof(float));
    return;
  }
  // int8 goes by way of uint8, whose top bit then flips.
  const int shift = dtype == DType::i8 ? 128 : 0;
  const hn::Rebind<uint8_t, Floats> bytes;
  const auto narrowed = [&](int64_t at) HWY_ATTR {
    const Vec x = hn::Min(hn::Max(load(numbers + at), splat(-256)), splat(256));
    return hn::Xor(hn::DemoteTo(bytes, hn::NearestInt(x) + hn::Set(ints, shift)),
                   hn::Set(bytes, static_cast<uint8_t>(shift)));
  };
  int64_t at = 0;
  for (; at + lanes <= count; at += lanes) {
    hn::StoreU(narrowed(at), bytes, reinterpret_cast<uint8_t*>(result) + at);
  }
  uint8_t rest[lanes];
  hn::StoreU(narrowed(at), bytes, rest);
  std::memcpy(result + at, rest, count - at);
}

}  // namespace
}  // namespace foveal::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace foveal::cpu {

void aim_sampling(FrameSampling& frame, Range pixels) {
  FOVEAL_DISPATCH(aim_sampling)(frame, pixels);
}

void sample_line(FrameSampling& frame, int64_t line, float* result, int64_t channel_stride) {
  FOVEAL_DISPATCH(sample_line)(frame, line, result, channel_stride);
}

void interleave_channels(const float* rows, int64_t channel_stride, int64_t count, float* result) {
  FOVEAL_DISPATCH(interleave_channels)(rows, channel_stride, count, result);
}

void store_pixels(const float* numbers, int64_t count, DType dtype, std::byte* result) {
  FOVEAL_DISPATCH(store_pixels)(numbers, count, dtype, result);
}

void fill_pixels(float number, int64_t count, float* result) {
  FOVEAL_DISPATCH(fill_pixels)(number, count, result);
}

}  // namespace foveal::cpu
#endif
