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

  /// The first bytes of each lane.
  HWY_INLINE void write(IntVec pixels, uint8_t* target, int64_t room) const {
    join(hn::TableLookupBytes(hn::BitCast(octets, pixels), from_lanes_), target, room);
  }

  /// A vector for each channel, rounded and saturated. All are far within the range of int32.
  template <int channels>
  HWY_INLINE void write(const Vec (&x)[channels], uint8_t* target, int64_t room) const {
    const auto pair = [&](int first) FOVEAL_INLINE {
      return hn::ReorderDemote2To(shorts, nearest_ints(x[first % channels]),
                                  nearest_ints(x[(first + 1) % channels]));
    };
    join(hn::TableLookupBytes(packed_blocks(pair(0), pair(2)), from_planes_), target, room);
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
