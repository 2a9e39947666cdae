// Pixels of up to four bytes, between memory and a lane of 32 bits each.

#if defined(FOVEAL_INTERLEAVED_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef FOVEAL_INTERLEAVED_INL_H
#undef FOVEAL_INTERLEAVED_INL_H
#else
#define FOVEAL_INTERLEAVED_INL_H
#endif

#include "backends/cpu/kernels/narrow-inl.h"

HWY_BEFORE_NAMESPACE();
namespace foveal::cpu::HWY_NAMESPACE {

/// A vector, of which only the first `room` bytes may be touched.
HWY_INLINE ByteVec load_within(const uint8_t* source, int64_t room) {
  if (HWY_LIKELY(room >= byte_lanes)) return hn::LoadU(octets, source);
  if constexpr (lanes == 16) return hn::MaskedLoad(hn::FirstN(octets, room), octets, source);
  uint8_t padded[byte_lanes] = {};
  std::memcpy(padded, source, room);
  return hn::LoadU(octets, padded);
}

HWY_INLINE void store_within(ByteVec v, uint8_t* target, int64_t room) {
  if (HWY_LIKELY(room >= byte_lanes)) return hn::StoreU(v, octets, target);
  if constexpr (lanes == 16) return hn::BlendedStore(v, hn::FirstN(octets, room), octets, target);
  uint8_t all[byte_lanes];
  hn::StoreU(v, octets, all);
  std::memcpy(target, all, room);
}

/// In a `PixelReader`'s choice of bytes, stands for zero.
inline constexpr uint32_t no_byte = 0x80;
inline constexpr uint32_t first_byte_only = no_byte * 0x01010100;

class PixelReader {
 public:
  /// Lane i gets the pixel at byte `pitch * (i >> shift)`, or at the mirror image of that if the
  /// pitch is negative. Each byte of `choice` names a byte of that pixel.
  HWY_INLINE PixelReader(int64_t pitch, uint32_t choice, int shift = 0) {
    const auto size = hn::Set(ints, static_cast<int32_t>(std::abs(pitch)));
    const IntVec lane = hn::Iota(ints, 0);
    const IntVec pixel = pitch < 0 ? hn::Set(ints, lanes - 1) - lane : lane;
    // Bytes move only within blocks of 128 bits, so each block first gets the words that it needs.
    const IntVec first_word =
        hn::ShiftRight<2>(hn::ShiftRightSame(pixel & hn::Set(ints, ~3), shift) * size);
    words_ = hn::IndicesFromVec(ints, first_word + (lane & hn::Set(ints, 3)));
    const IntVec start = hn::ShiftRightSame(pixel, shift) * size - hn::ShiftLeft<2>(first_word);
    bytes_ = hn::BitCast(
        octets, start * hn::Set(ints, 0x01010101) + hn::Set(ints, static_cast<int32_t>(choice)));
  }

  HWY_INLINE IntVec read(const uint8_t* source, int64_t room) const {
    const IntVec words = hn::TableLookupLanes(hn::BitCast(ints, load_within(source, room)), words_);
    return hn::BitCast(ints, hn::TableLookupBytesOr0(hn::BitCast(octets, words), bytes_));
  }

 private:
  decltype(hn::IndicesFromVec(ints, IntVec())) words_;
  ByteVec bytes_;
};

/// Writes `lanes` pixels side by side, and may spoil what is left of the room after them.
class PixelWriter {
 public:
  HWY_INLINE explicit PixelWriter(int64_t pixel_bytes)
      : words_(hn::SetTableIndices(ints, tables[pixel_bytes - 1].words)),
        from_lanes_(hn::LoadDup128(octets, tables[pixel_bytes - 1].from_lanes)),
        from_planes_(hn::LoadDup128(octets, tables[pixel_bytes - 1].from_planes)) {}

  /// Moves the first bytes of each lane to the start of its block of 128 bits.
  HWY_INLINE ByteVec blocks(IntVec pixels) const {
    return hn::TableLookupBytes(hn::BitCast(octets, pixels), from_lanes_);
  }

  /// Likewise a vector for each channel, rounded and saturated. All are well within int32.
  template <int channels>
  HWY_INLINE ByteVec blocks(const Vec (&x)[channels]) const {
    const auto pair = [&](int first) FOVEAL_INLINE {
      return hn::ReorderDemote2To(shorts, nearest_ints(x[first % channels]),
                                  nearest_ints(x[(first + 1) % channels]));
    };
    return hn::TableLookupBytes(packed_blocks(pair(0), pair(2)), from_planes_);
  }

  template <class Pixels>
  HWY_INLINE void write(const Pixels& pixels, uint8_t* target, int64_t room) const {
    join(blocks(pixels), target, room);
  }

  /// Asks for `blocks_at(pixel)` of each vector in turn.
  template <class Blocks>
  HWY_INLINE void write_row(uint8_t* target, int64_t pixels, int64_t pixel_bytes,
                            const Blocks& blocks_at) const {
    for (int64_t at = pixel_bytes == 3 ? write_triples(target, pixels, blocks_at) : 0; at < pixels;
         at += lanes) {
      prefetch_ahead(target + at * pixel_bytes);
      join(blocks_at(at), target + at * pixel_bytes, (pixels - at) * pixel_bytes);
    }
  }

  /// Writes pixels of three bytes in whole vectors, which do not overlap, for as long as four of
  /// `blocks_at(pixel)` are left. Gives how many pixels that made.
  template <class Blocks>
  static HWY_INLINE int64_t write_triples(uint8_t* target, int64_t pixels,
                                          const Blocks& blocks_at) {
    static constexpr auto sources = [] {
      std::array<int32_t, 3 * lanes> words{};
      for (int i = 0; i < 3 * lanes; ++i) words[i] = i / 3 * 4 + i % 3 - i / lanes * lanes;
      return words;
    }();
    int64_t at = 0;
    for (; at + 4 * lanes <= pixels; at += 4 * lanes) {
      Vec earlier = hn::BitCast(floats, blocks_at(at));
      FOVEAL_UNROLL
      for (int64_t i = 0; i < 3; ++i) {
        const Vec later = hn::BitCast(floats, blocks_at(at + (i + 1) * lanes));
        const Vec whole = lanes_of_pair(earlier, later, hn::LoadU(ints, &sources[i * lanes]));
        prefetch_ahead(target + 3 * at + i * byte_lanes);
        hn::StoreU(hn::BitCast(octets, whole), octets, target + 3 * at + i * byte_lanes);
        earlier = later;
      }
    }
    return at;
  }

 private:
  struct Table {
    alignas(16) uint8_t from_lanes[16];
    alignas(16) uint8_t from_planes[16];
    int32_t words[lanes];
  };
  static constexpr auto tables = [] {
    std::array<Table, 4> all{};
    for (int size = 1; size <= 4; ++size) {
      for (int i = 0; i < 4 * size; ++i) {
        all[size - 1].from_lanes[i] = i / size * 4 + i % size;
        all[size - 1].from_planes[i] = i % size * 4 + i / size;
      }
      for (int i = 0; i < lanes / 4 * size; ++i) all[size - 1].words[i] = i / size * 4 + i % size;
    }
    return all;
  }();

  HWY_INLINE void join(ByteVec blocks, uint8_t* target, int64_t room) const {
    store_within(hn::BitCast(octets, hn::TableLookupLanes(hn::BitCast(ints, blocks), words_)),
                 target, room);
  }

  decltype(hn::IndicesFromVec(ints, IntVec())) words_;
  ByteVec from_lanes_, from_planes_;
};

}  // namespace foveal::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
