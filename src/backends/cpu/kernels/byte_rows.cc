#include "backends/cpu/kernels/byte_rows.h"

#include <cmath>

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
    prefetch_ahead(next_);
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
  const auto next_blocks = [&](int64_t /*at*/) FOVEAL_INLINE {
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
    return writer.blocks(y);
  };
  writer.write_row(result, pixels, channels, next_blocks);
}

/// In fixed point, for components that share a pixel, and factors below 1.
void mix_within_pixels(const std::array<float, 4>& factors,
                       const std::array<ComponentRow, 3>& components, const uint8_t* pixel,
                       uint8_t* result, int64_t pixels) {
  const auto place = [&](int i) { return static_cast<uint32_t>(components[i].data - pixel); };
  const auto fixed = [&](int i) { return static_cast<int32_t>(std::lround(factors[i] * 0x1p15F)); };
  const int64_t pitch = components[0].pitch;
  const int64_t end = (pixels - 1) * pitch + std::max({place(0), place(1), place(2)}) + 1;
  const PixelReader first_two(pitch, no_byte * 0x01000100 + place(0) + (place(1) << 16));
  const PixelReader third(pitch, first_byte_only + place(2));
  const ShortVec of_two =
      hn::BitCast(shorts, hn::Set(ints, fixed(1) * 0x10000 + (fixed(0) & 0xffff)));
  const ShortVec of_third = hn::Set(shorts, static_cast<int16_t>(fixed(2)));
  const IntVec bias = hn::Set(ints, fixed(3) + (1 << 14));
  const auto mixed = [&](int64_t at, int64_t room) FOVEAL_INLINE {
    const uint8_t* source = pixel + at * pitch;
    prefetch_ahead(source);
    IntVec odds = hn::Zero(ints);
    IntVec sums = hn::ReorderWidenMulAccumulate(
        ints, hn::BitCast(shorts, first_two.read(source, room)), of_two, hn::Zero(ints), odds);
    sums = hn::ReorderWidenMulAccumulate(ints, hn::BitCast(shorts, third.read(source, room)),
                                         of_third, sums, odds);
    return hn::ShiftRight<15>(hn::RearrangeToOddPlusEven(sums, odds) + bias);
  };
  int64_t at = 0;
  for (; (at + 3 * lanes) * pitch + byte_lanes <= end && at + byte_lanes <= pixels;
       at += byte_lanes) {
    prefetch_ahead(result + at);
    hn::StoreU(
        saturated_bytes(mixed(at, byte_lanes), mixed(at + lanes, byte_lanes),
                        mixed(at + 2 * lanes, byte_lanes), mixed(at + 3 * lanes, byte_lanes)),
        octets, result + at);
  }
  for (; at < pixels; at += lanes) {
    const IntVec levels = mixed(at, end - at * pitch);
    store_within(saturated_bytes(levels, levels, levels, levels), result + at,
                 std::min(lanes, pixels - at));
  }
}

void mix_colors(const ColorMix& mix, const std::array<ComponentRow, 3>& components, uint8_t* result,
                int64_t pixels) {
  if (mix.is_within_pixels) {
    const uint8_t* pixel = std::min({components[0].data, components[1].data, components[2].data});
    return mix_within_pixels(mix.matrix[0], components, pixel, result, pixels);
  }
  constexpr std::array by_channels{mix_into<1>, mix_into<2>, mix_into<3>, mix_into<4>};
  by_channels[mix.channels - 1](mix, components, result, pixels);
}

/// Writes `short_lanes` pixels of three channels, saturated.
HWY_INLINE void write_shorts(ShortVec a, ShortVec b, ShortVec c, uint8_t* target, int64_t room) {
  // Each block of 128 bits has eight pixels, which make a block and a half.
  struct Tables {
    alignas(16) uint8_t from_first_two[32], from_third[32];
    int32_t words[2 * lanes];
  };
  static constexpr Tables tables = [] {
    Tables all{};
    for (int i = 0; i < 24; ++i) {
      all.from_first_two[i] = i % 3 == 2 ? no_byte : i % 3 * 8 + i / 3;
      all.from_third[i] = i % 3 == 2 ? i / 3 : no_byte;
    }
    for (int i = 0; i < lanes / 2 * 3; ++i)
      all.words[i] = i / 6 * 4 + i % 6 % 4 + i % 6 / 4 * lanes;
    return all;
  }();
  const auto woven = [&](int64_t first) FOVEAL_INLINE {
    const auto picked = [&](ByteVec x, const uint8_t* table) FOVEAL_INLINE {
      return hn::TableLookupBytesOr0(x, hn::LoadDup128(octets, table + first));
    };
    return hn::BitCast(floats, picked(packed_blocks(a, b), tables.from_first_two) |
                                   picked(packed_blocks(c, c), tables.from_third));
  };
  const auto joined = [&](int64_t first) FOVEAL_INLINE {
    return hn::BitCast(octets,
                       lanes_of_pair(woven(0), woven(16), hn::LoadU(ints, tables.words + first)));
  };
  store_within(joined(0), target, room);
  if (HWY_LIKELY(room >= byte_lanes + short_lanes)) {
    constexpr hn::Half<decltype(octets)> half;
    hn::StoreU(hn::LowerHalf(half, joined(lanes)), half, target + byte_lanes);
  } else if (room > byte_lanes) {
    store_within(joined(lanes), target + byte_lanes, room - byte_lanes);
  }
}

void mix_yuv(const YuvMix& given, const std::array<ComponentRow, 3>& components, uint8_t* result,
             int64_t pixels) {
  const YuvMix mix = given;
  const ComponentRow first = components[1];
  const ComponentRow second = components[2];
  // A sample goes to the upper byte of both of its pixels.
  const PixelReader first_reader(first.pitch, no_byte * 0x00010001);
  const PixelReader second_reader(second.pitch, no_byte * 0x00010001);
  const auto times = [](ShortVec x, int16_t factor)
                         FOVEAL_INLINE { return hn::MulFixedPoint15(x, hn::Set(shorts, factor)); };
  const auto chroma_at = [&](const PixelReader& reader, const ComponentRow& row,
                             int64_t at) FOVEAL_INLINE {
    const uint8_t* samples = row.data + at / 2 * row.pitch;
    prefetch_ahead(samples);
    return hn::BitCast(shorts, reader.read(samples, (pixels - 1 - at) / 2 * row.pitch + 1)) ^
           hn::Set(shorts, INT16_MIN);
  };
  const uint8_t* lumas = components[0].data;
  for (int64_t at = 0; at < pixels; at += short_lanes) {
    prefetch_ahead(lumas + at);
    prefetch_ahead(result + 3 * at);
    prefetch_ahead(result + 3 * at, byte_lanes);
    const ShortVec y =
        HWY_LIKELY(at + short_lanes <= pixels)
            ? load_as_shorts(lumas + at)
            : hn::PromoteTo(shorts, hn::LowerHalf(load_within(lumas + at, pixels - at)));
    const ShortVec base =
        times(hn::ShiftLeft<7>(hn::Max(y, hn::Set(shorts, mix.black))), mix.luma) +
        hn::Set(shorts, mix.bias);
    const ShortVec p = chroma_at(first_reader, first, at);
    const ShortVec q = chroma_at(second_reader, second, at);
    const auto level = [&](ShortVec more) FOVEAL_INLINE {
      return hn::ShiftRight<6>(hn::SaturatedAdd(base, more));
    };
    write_shorts(level(times(p, mix.chroma[0])),
                 level(hn::SaturatedAdd(times(p, mix.chroma[1]), times(q, mix.chroma[2]))),
                 level(times(q, mix.chroma[3])), result + 3 * at, 3 * (pixels - at));
  }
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
  writer.write_row(result, pixels, channels, [&](int64_t at) FOVEAL_INLINE {
    prefetch_ahead(input + at * input_channels);
    const IntVec read = reader.read(input + at * input_channels, (pixels - at) * input_channels);
    return writer.blocks(read | hn::Set(ints, static_cast<int32_t>(opaque)));
  });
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
      prefetch_ahead(front + at);
      prefetch_ahead(result + at);
      if (has_back) prefetch_ahead(back + at);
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

void sum_bytes(const uint8_t* bytes, int64_t count, uint64_t* sums) {
  constexpr hn::RebindToUnsigned<decltype(shorts)> naturals;
  constexpr int64_t round = 3 * byte_lanes;
  constexpr int64_t most_rounds = 256;
  int64_t at = 0;
  while (count - at >= round) {
    // A pair of bytes is summed as one number that wraps, and its upper byte also by itself.
    hn::Vec<decltype(naturals)> pairs[3], uppers[3];
    FOVEAL_UNROLL
    for (int i = 0; i < 3; ++i) pairs[i] = uppers[i] = hn::Zero(naturals);
    for (const int64_t end = std::min(at + most_rounds * round, count); at + round <= end;
         at += round) {
      FOVEAL_UNROLL
      for (int i = 0; i < 3; ++i) {
        const auto x = hn::BitCast(naturals, hn::LoadU(octets, bytes + at + i * byte_lanes));
        pairs[i] += x;
        uppers[i] += hn::ShiftRight<8>(x);
      }
    }
    uint16_t evens[round / 2], odds[round / 2];
    FOVEAL_UNROLL
    for (int i = 0; i < 3; ++i) {
      hn::StoreU(pairs[i] - hn::ShiftLeft<8>(uppers[i]), naturals, evens + i * short_lanes);
      hn::StoreU(uppers[i], naturals, odds + i * short_lanes);
    }
    for (int64_t first = 0; first < round / 2; first += byte_sum_period / 2) {
      for (int64_t i = 0; i < byte_sum_period / 2; ++i) {
        sums[2 * i] += evens[first + i];
        sums[2 * i + 1] += odds[first + i];
      }
    }
  }
  for (int64_t i = 0; at < count; ++at, i = i + 1 == byte_sum_period ? 0 : i + 1)
    sums[i] += bytes[at];
}

/// One pass notes the block in which each extreme was last bettered.
std::array<int64_t, 2> find_extreme_bytes(const uint8_t* bytes, int64_t count) {
  constexpr int64_t block = 16 * byte_lanes;
  std::array<uint8_t, 2> best{bytes[0], bytes[0]};
  std::array<int64_t, 2> from{};
  for (int64_t next = 0; next < count; next += block) {
    const int64_t at = std::max<int64_t>(std::min(next, count - block), 0);
    if (count >= block) {
      ByteVec low = hn::Set(octets, best[0]);
      ByteVec high = hn::Set(octets, best[1]);
      FOVEAL_UNROLL
      for (int64_t i = 0; i < block; i += 2 * byte_lanes) {
        const ByteVec a = hn::LoadU(octets, bytes + at + i);
        const ByteVec b = hn::LoadU(octets, bytes + at + i + byte_lanes);
        low = hn::Min(low, hn::Min(a, b));
        high = hn::Max(high, hn::Max(a, b));
      }
      if (hn::AllTrue(octets,
                      hn::And(low == hn::Set(octets, best[0]), high == hn::Set(octets, best[1]))))
        continue;
    }
    const int64_t end = std::min(at + block, count);
    uint8_t least = best[0];
    uint8_t most = best[1];
#pragma omp simd reduction(min : least) reduction(max : most)
    for (int64_t i = at; i < end; ++i) {
      least = bytes[i] < least ? bytes[i] : least;
      most = bytes[i] > most ? bytes[i] : most;
    }
    from = {least < best[0] ? at : from[0], most > best[1] ? at : from[1]};
    best = {least, most};
  }
  const auto first = [&](int i) {
    return static_cast<const uint8_t*>(std::memchr(bytes + from[i], best[i], count - from[i])) -
           bytes;
  };
  return {first(0), first(1)};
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
      const int half = 8 >> level;
      FOVEAL_UNROLL
      for (int i = 0; i < half; ++i) found[i] = hn::IfThenElse(is_upper, found[i + half], found[i]);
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

void mix_yuv(const YuvMix& mix, const std::array<ComponentRow, 3>& components, uint8_t* result,
             int64_t pixels) {
  FOVEAL_DISPATCH(mix_yuv)(mix, components, result, pixels);
}

void reorder_channels(std::span<const int> sources, const uint8_t* input, int64_t input_channels,
                      uint8_t* result, int64_t pixels) {
  FOVEAL_DISPATCH(reorder_channels)(sources, input, input_channels, result, pixels);
}

void blend_bytes(const uint8_t* front, const uint8_t* alpha, const uint8_t* back, int64_t channels,
                 uint8_t* result, int64_t pixels) {
  FOVEAL_DISPATCH(blend_bytes)(front, alpha, back, channels, result, pixels);
}

void sum_bytes(const uint8_t* bytes, int64_t count, uint64_t* sums) {
  FOVEAL_DISPATCH(sum_bytes)(bytes, count, sums);
}

std::array<int64_t, 2> find_extreme_bytes(const uint8_t* bytes, int64_t count) {
  return FOVEAL_DISPATCH(find_extreme_bytes)(bytes, count);
}

void look_up_bytes(const uint8_t* table, const uint8_t* indices, uint8_t* result, int64_t count) {
  FOVEAL_DISPATCH(look_up_bytes)(table, indices, result, count);
}

}  // namespace foveal::cpu
#endif
