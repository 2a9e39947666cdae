#include "backends/cpu/kernels/pixels.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/kernels/pixels.cc"
#include <hwy/foreach_target.h>

#include "backends/cpu/kernels/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace foveal::cpu::HWY_NAMESPACE {
namespace {

using IntVec = hn::Vec<Ints>;

HWY_INLINE IntVec splat_int(int64_t value) { return hn::Set(ints, static_cast<int32_t>(value)); }

struct Rgb {
  Vec r, g, b;
};

HWY_INLINE Rgb add_weighted_rgb(const Rgb& sum, const Rgb& x, Vec weight) {
  return {hn::MulAdd(x.r, weight, sum.r), hn::MulAdd(x.g, weight, sum.g),
          hn::MulAdd(x.b, weight, sum.b)};
}

HWY_INLINE Vec times_matrix_row(const std::array<float, 4>& row, const Rgb& x) {
  return hn::MulAdd(x.r, splat(row[0]),
                    hn::MulAdd(x.g, splat(row[1]), hn::MulAdd(x.b, splat(row[2]), splat(row[3]))));
}

HWY_INLINE Vec within_byte(Vec x) { return hn::Min(hn::Max(x, zero()), splat(255)); }

/// A component's bytes in the rows of its plane.
struct ComponentRows {
  ComponentRows() = default;
  ComponentRows(const FrameSampling& frame, int index) {
    const ops::ComponentLayout& component = frame.layout->components[index];
    const ops::PlaneLayout& plane = frame.layout->planes[component.plane];
    data = frame.planes[component.plane];
    stride = frame.strides[component.plane];
    bytes = static_cast<int32_t>(plane.row_bytes(frame.width));
    offset = component.offset;
    step = component.step;
    column_shift = component.shared_by / 2;
    row_shift = plane.block_height / 2;
  }

  HWY_INLINE const uint8_t* row(int64_t y) const { return data + (y >> row_shift) * stride; }
  HWY_INLINE int32_t address(int32_t x) const { return (x >> column_shift) * step + offset; }
  HWY_INLINE IntVec address(IntVec x) const {
    return hn::Mul(hn::ShiftRightSame(x, column_shift), splat_int(step)) + splat_int(offset);
  }

  const uint8_t* data;
  int64_t stride;
  int32_t bytes, offset, step;
  int column_shift, row_shift;
};

/// Picks from a row the 32-bit word around each lane's byte. Gathers are slow, so it permutes the
/// few vectors of bytes that hold them all, if there are few.
class WordPicker {
 public:
  HWY_INLINE void aim(const ComponentRows& rows, IntVec addresses, int32_t least, int32_t most) {
    constexpr int32_t most_vectors = 12;
    const int32_t lowest = rows.address(least) & ~3;
    vectors_ = (rows.address(most) - lowest) / vector_bytes + 1;
    base_ = std::min(lowest, rows.bytes - vectors_ * vector_bytes);
    row_bytes_ = rows.bytes;
    const IntVec whole_words = splat_int(~3);
    if (HWY_LIKELY(base_ >= 0 && vectors_ <= most_vectors)) {
      offsets_ = hn::And(addresses - splat_int(base_), whole_words);
    } else {
      vectors_ = base_ = 0;
      offsets_ = hn::Min(hn::And(addresses, whole_words), splat_int(std::max(rows.bytes - 4, 0)));
    }
  }

  /// What takes the byte at each address out of its word, and widens it.
  HWY_INLINE IntVec selector(IntVec addresses) const {
    constexpr int64_t zeroed_bytes = 0x80808000;
    const IntVec lane_starts = hn::ShiftLeft<2>(hn::And(hn::Iota(ints, 0), splat_int(3)));
    return addresses - offsets_ + (lane_starts + splat_int(zeroed_bytes - base_));
  }

  HWY_INLINE IntVec pick(const uint8_t* row) const {
    if (HWY_UNLIKELY(vectors_ == 0)) return gather(row, offsets_, row_bytes_);
    const auto order =
        hn::IndicesFromVec(ints, hn::And(hn::ShiftRight<2>(offsets_), splat_int(lanes - 1)));
    const auto from = [&](int32_t offset) HWY_ATTR {
      const hn::Repartition<uint8_t, Ints> bytes;
      return hn::TableLookupLanes(hn::BitCast(ints, hn::LoadU(bytes, row + base_ + offset)), order);
    };
    IntVec words = from(0);
    for (int32_t offset = vector_bytes; offset < vectors_ * vector_bytes; offset += vector_bytes) {
      words = hn::IfThenElse(offsets_ < splat_int(offset), words, from(offset));
    }
    return words;
  }

 private:
  static constexpr int32_t vector_bytes = 4 * lanes;

  static HWY_NOINLINE IntVec gather(const uint8_t* row, IntVec offsets, int32_t row_bytes) {
    int32_t word = 0;
    if (row_bytes >= 4)
      return hn::GatherOffset(ints, reinterpret_cast<const int32_t*>(row), offsets);
    std::memcpy(&word, row, row_bytes);
    return splat_int(word);
  }

  IntVec offsets_;  // Of the words, past `base_`.
  int32_t base_, vectors_, row_bytes_;
};

/// Blends the source rows of one line. A pixel's components lie in `words` words: the first ones in
/// a word each, and the rest together.
template <int words>
class RowBlender {
 public:
  HWY_INLINE RowBlender(const FrameSampling& frame, int64_t line)
      : recipe_(*frame.recipe),
        converts_(frame.converts),
        first_(frame.down.firsts[line]),
        taps_(std::min<int64_t>(frame.down.taps, frame.down.last + 1 - first_)),
        weights_(frame.down.weights + line * frame.down.pixel_stride) {
    FOVEAL_UNROLL
    for (int i = 0; i < 3; ++i) rows_[i] = ComponentRows(frame, i);
    while (taps_ > 1 && weights_[taps_ - 1] == 0) --taps_;
  }

  /// At the columns `x`, which lie from `least` to `most`.
  HWY_INLINE Rgb at(IntVec x, int32_t least, int32_t most) const {
    WordPicker pickers[words];
    IntVec selectors[3];
    FOVEAL_UNROLL
    for (int i = 0; i < 3; ++i) {
      const IntVec addresses = rows_[i].address(x);
      if (i < words) pickers[i].aim(rows_[i], addresses, least, most);
      selectors[i] = pickers[std::min(i, words - 1)].selector(addresses);
    }
    Rgb sum{zero(), zero(), zero()};
    for (int64_t tap = 0; tap < taps_; ++tap) {
      IntVec picked[words];
      FOVEAL_UNROLL
      for (int i = 0; i < words; ++i) picked[i] = pickers[i].pick(rows_[i].row(first_ + tap));
      const auto component = [&](int i) HWY_ATTR {
        return hn::ConvertTo(floats,
                             hn::TableLookupBytesOr0(picked[std::min(i, words - 1)], selectors[i]));
      };
      const Rgb stored{component(0), component(1), component(2)};
      sum = add_weighted_rgb(sum, converts_ ? converted(stored) : stored, splat(weights_[tap]));
    }
    return sum;
  }

 private:
  HWY_INLINE Rgb converted(Rgb x) const {
    x.r = hn::Max(x.r, splat(recipe_.black));
    return {within_byte(times_matrix_row(recipe_.color[0], x)),
            within_byte(times_matrix_row(recipe_.color[1], x)),
            within_byte(times_matrix_row(recipe_.color[2], x))};
  }

  const ops::ImageRecipe& recipe_;
  bool converts_;
  int64_t first_, taps_;
  const float* weights_;
  ComponentRows rows_[3];
};

HWY_INLINE void store_mixed(const FrameSampling& frame, const Rgb& sum, float* result,
                            int64_t channel_stride) {
  const Rgb rgb{within_byte(sum.r), within_byte(sum.g), within_byte(sum.b)};
  for (int channel = 0; channel < frame.channels; ++channel) {
    store(times_matrix_row(frame.recipe->mix[channel], rgb), result + channel * channel_stride);
  }
}

template <int words>
void fetch_line(const FrameSampling& frame, int64_t line, Range pixels, float* result,
                int64_t channel_stride) {
  const RowBlender<words> blender(frame, line);
  const PixelTaps across = frame.across;
  for (int64_t at = pixels.begin; at < pixels.end; at += lanes, result += lanes) {
    const IntVec firsts = hn::LoadU(ints, across.firsts + at);
    const auto [least, most] = std::minmax(across.firsts[at], across.firsts[at + lanes - 1]);
    Rgb sum{zero(), zero(), zero()};
    for (int32_t tap = 0; tap < across.taps; ++tap) {
      const Rgb rgb =
          blender.at(hn::Min(firsts + splat_int(tap), splat_int(across.last)),
                     std::min(least + tap, across.last), std::min(most + tap, across.last));
      sum = add_weighted_rgb(sum, rgb, load(across.weights + tap * across.tap_stride + at));
    }
    store_mixed(frame, sum, result, channel_stride);
  }
}

template <int words>
void blend_columns(const FrameSampling& frame, int64_t line, Range columns) {
  const RowBlender<words> blender(frame, line);
  const int32_t last = frame.across.last;
  for (auto x = static_cast<int32_t>(columns.begin); x < columns.end; x += lanes) {
    const Rgb rgb = blender.at(hn::Min(hn::Iota(ints, 0) + splat_int(x), splat_int(last)),
                               std::min(x, last), std::min<int32_t>(x + lanes - 1, last));
    store(rgb.r, frame.blended + x);
    store(rgb.g, frame.blended + frame.blended_stride + x);
    store(rgb.b, frame.blended + 2 * frame.blended_stride + x);
  }
}

/// A vector of results from one blended row, four sums at a time.
HWY_NOINLINE Vec filter_across(const PixelTaps& across, const float* row, int64_t at) {
  float results[2 * lanes];
  for (int64_t group = 0; group < lanes; group += 4) {
    const int32_t* firsts = across.firsts + at + group;
    const float* weights = across.weights + (at + group) * across.pixel_stride;
    Vec sums[4] = {zero(), zero(), zero(), zero()};
    for_each_vector(across.taps, [&](int64_t tap, auto part) HWY_ATTR {
      FOVEAL_UNROLL
      for (int i = 0; i < 4; ++i) {
        sums[i] = hn::MulAdd(part.load(row + firsts[i] + tap),
                             part.load(weights + i * across.pixel_stride + tap), sums[i]);
      }
    });
    store(sums_of(sums), results + group);
  }
  return load(results);
}

template <int words>
void sample_words(const FrameSampling& frame, int64_t line, Range pixels, float* result,
                  int64_t channel_stride) {
  const PixelTaps& across = frame.across;
  if (across.pixel_stride == 1)
    return fetch_line<words>(frame, line, pixels, result, channel_stride);
  const auto [least, most] =
      std::minmax(across.firsts[pixels.begin], across.firsts[pixels.end - 1]);
  blend_columns<words>(frame, line, {least, most + across.taps});
  for (int64_t at = pixels.begin; at < pixels.end; at += lanes, result += lanes) {
    const auto channel = [&](int i) HWY_ATTR {
      return filter_across(across, frame.blended + i * frame.blended_stride, at);
    };
    store_mixed(frame, {channel(0), channel(1), channel(2)}, result, channel_stride);
  }
}

void sample_line(const FrameSampling& frame, int64_t line, Range pixels, float* result,
                 int64_t channel_stride) {
  // Pixels of three bytes straddle words.
  const int words = frame.layout->planes[0].cell_bytes == 3 ? 3 : frame.layout->plane_count;
  (words == 1   ? sample_words<1>
   : words == 2 ? sample_words<2>
                : sample_words<3>)(frame, line, pixels, result, channel_stride);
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
    return hn::Xor(hn::DemoteTo(bytes, hn::NearestInt(x) + splat_int(shift)),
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

void sample_line(const FrameSampling& frame, int64_t line, Range pixels, float* result,
                 int64_t channel_stride) {
  FOVEAL_DISPATCH(sample_line)(frame, line, pixels, result, channel_stride);
}

void interleave_channels(const float* rows, int64_t channel_stride, int64_t count, float* result) {
  FOVEAL_DISPATCH(interleave_channels)(rows, channel_stride, count, result);
}

void store_pixels(const float* numbers, int64_t count, DType dtype, std::byte* result) {
  FOVEAL_DISPATCH(store_pixels)(numbers, count, dtype, result);
}

}  // namespace foveal::cpu
#endif
