#include "backends/cpu/kernels/byte_rows.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/kernels/byte_rows.cc"
#include <hwy/foreach_target.h>

#include "backends/cpu/kernels/interleaved-inl.h"

HWY_BEFORE_NAMESPACE();
namespace foveal::cpu::HWY_NAMESPACE {
namespace {

class ComponentReader {
 public:
  HWY_INLINE ComponentReader(const ComponentRow& row, int64_t pixels)
      : reader_(row.pitch, first_byte_only, row.shift),
        next_(row.data),
        end_(row.data + ((pixels - 1) >> row.shift) * row.pitch + 1),
        step_((lanes >> row.shift) * row.pitch) {}

  HWY_INLINE Vec next() {
    const IntVec values = reader_.read(next_, end_ - next_);
    next_ += step_;
    return hn::ConvertTo(floats, values);
  }

 private:
  PixelReader reader_;
  const uint8_t* next_;
  const uint8_t* end_;
  int64_t step_;
};

template <int channels>
void mix_into(const ColorMix mix, const std::array<ComponentRow, 3>& components, uint8_t* result,
              int64_t pixels) {
  ComponentReader first(components[0], pixels);
  ComponentReader second(components[1], pixels);
  ComponentReader third(components[2], pixels);
  const PixelWriter writer(channels);
  for (int64_t at = 0; at < pixels; at += lanes) {
    const Vec a = hn::Max(first.next(), splat(mix.least_first));
    const Vec b = second.next();
    const Vec c = third.next();
    Vec y[channels];
    FOVEAL_UNROLL
    for (int i = 0; i < channels; ++i) {
      const auto& m = mix.matrix[i];
      y[i] = hn::MulAdd(a, splat(m[0]),
                        hn::MulAdd(b, splat(m[1]), hn::MulAdd(c, splat(m[2]), splat(m[3]))));
    }
    writer.write(y, result + at * channels, (pixels - at) * channels);
  }
}

void mix_colors(const ColorMix& mix, const std::array<ComponentRow, 3>& components, uint8_t* result,
                int64_t pixels) {
  constexpr std::array by_channels{mix_into<1>, mix_into<2>, mix_into<3>, mix_into<4>};
  by_channels[mix.channels - 1](mix, components, result, pixels);
}

void reorder_channels(std::span<const int> sources, const uint8_t* input, int64_t input_channels,
                      uint8_t* result, int64_t pixels) {
  uint32_t choice = 0;
  uint32_t opaque = 0;
  for (int shift = 0; const int source : sources) {
    choice |= (source < 0 ? no_byte : source) << shift;
    opaque |= (source < 0 ? 0xffU : 0) << shift;
    shift += 8;
  }
  const int64_t channels = std::ssize(sources);
  const PixelReader reader(input_channels, choice);
  const PixelWriter writer(channels);
  for (int64_t at = 0; at < pixels; at += lanes) {
    const IntVec read = reader.read(input + at * input_channels, (pixels - at) * input_channels);
    writer.write(read | hn::Set(ints, static_cast<int32_t>(opaque)), result + at * channels,
                 (pixels - at) * channels);
  }
}

template <bool has_back>
HWY_INLINE ByteVec blended(ByteVec front, ByteVec alpha, ByteVec back) {
  constexpr hn::RebindToUnsigned<decltype(shorts)> naturals;
  const auto mixed = [&](const auto& half) FOVEAL_INLINE {
    auto sum = half(front) * half(alpha) + hn::Set(naturals, 128);
    if (has_back) sum += half(back) * half(hn::Not(alpha));
    return hn::MulHigh(sum, hn::Set(naturals, 257));  // Over 255.
  };
  const auto evens = mixed(
      [&](ByteVec x) FOVEAL_INLINE { return hn::BitCast(naturals, x) & hn::Set(naturals, 0xff); });
  const auto odds =
      mixed([&](ByteVec x) FOVEAL_INLINE { return hn::ShiftRight<8>(hn::BitCast(naturals, x)); });
  return hn::BitCast(octets, evens | hn::ShiftLeft<8>(odds));
}

/// A vector of alphas serves `channels` vectors of the images.
template <int channels, bool has_back>
void blend_into(const uint8_t* front, const uint8_t* alpha, const uint8_t* back, uint8_t* result,
                int64_t pixels) {
  struct Spread {
    int32_t words[lanes];
    uint8_t bytes[byte_lanes];
  };
  static constexpr auto spreads = [] {
    std::array<Spread, channels> all{};
    for (int i = 0; i < channels * byte_lanes; ++i) {
      const int first_word = i / 16 * 16 / channels / 4;
      all[i / byte_lanes].words[i / 4 % lanes] = std::min<int>(first_word + i / 4 % 4, lanes - 1);
      all[i / byte_lanes].bytes[i % byte_lanes] = i / channels - 4 * first_word;
    }
    return all;
  }();
  const int64_t count = pixels * channels;
  for (int64_t pixel = 0, at = 0; pixel < pixels; pixel += byte_lanes) {
    const IntVec alphas = hn::BitCast(ints, load_within(alpha + pixel, pixels - pixel));
    FOVEAL_UNROLL
    for (const Spread& spread : spreads) {
      if (at >= count) break;
      const IntVec words = hn::TableLookupLanes(alphas, hn::SetTableIndices(ints, spread.words));
      const ByteVec shares =
          hn::TableLookupBytes(hn::BitCast(octets, words), hn::LoadU(octets, spread.bytes));
      const ByteVec behind = has_back ? load_within(back + at, count - at) : shares;
      store_within(blended<has_back>(load_within(front + at, count - at), shares, behind),
                   result + at, count - at);
      at += byte_lanes;
    }
  }
}

void blend_bytes(const uint8_t* front, const uint8_t* alpha, const uint8_t* back, int64_t channels,
                 uint8_t* result, int64_t pixels) {
  constexpr std::array over_back{blend_into<1, true>, blend_into<2, true>, blend_into<3, true>,
                                 blend_into<4, true>};
  constexpr std::array over_black{blend_into<1, false>, blend_into<2, false>, blend_into<3, false>,
                                  blend_into<4, false>};
  (back != nullptr ? over_back : over_black)[channels - 1](front, alpha, back, result, pixels);
}

/// The low half of an index picks a byte in each sixteenth of the table, and the high half among
/// those.
void look_up_bytes(const uint8_t* table, const uint8_t* indices, uint8_t* result, int64_t count) {
  alignas(16) uint8_t aligned[256];
  std::memcpy(aligned, table, sizeof(aligned));
  for (int64_t at = 0; at < count; at += byte_lanes) {
    const ByteVec index = load_within(indices + at, count - at);
    ByteVec found[16];
    FOVEAL_UNROLL
    for (int64_t i = 0; i < 16; ++i) {
      found[i] = hn::TableLookupBytes(hn::LoadDup128(octets, aligned + 16 * i),
                                      index & hn::Set(octets, 15));
    }
    FOVEAL_UNROLL
    for (int level = 0; level < 4; ++level) {
      const auto is_upper = hn::TestBit(index, hn::Set(octets, 128 >> level));
      FOVEAL_UNROLL
      for (int i = 0; i < 8 >> level; ++i)
        found[i] = hn::IfThenElse(is_upper, found[i + (8 >> level)], found[i]);
    }
    store_within(found[0], result + at, count - at);
  }
}

}  // namespace
}  // namespace foveal::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace foveal::cpu {

void mix_colors(const ColorMix& mix, const std::array<ComponentRow, 3>& components, uint8_t* result,
                int64_t pixels) {
  FOVEAL_DISPATCH(mix_colors)(mix, components, result, pixels);
}

void reorder_channels(std::span<const int> sources, const uint8_t* input, int64_t input_channels,
                      uint8_t* result, int64_t pixels) {
  FOVEAL_DISPATCH(reorder_channels)(sources, input, input_channels, result, pixels);
}

void blend_bytes(const uint8_t* front, const uint8_t* alpha, const uint8_t* back, int64_t channels,
                 uint8_t* result, int64_t pixels) {
  FOVEAL_DISPATCH(blend_bytes)(front, alpha, back, channels, result, pixels);
}

void look_up_bytes(const uint8_t* table, const uint8_t* indices, uint8_t* result, int64_t count) {
  FOVEAL_DISPATCH(look_up_bytes)(table, indices, result, count);
}

}  // namespace foveal::cpu
#endif
