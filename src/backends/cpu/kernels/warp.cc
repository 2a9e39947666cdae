#include "backends/cpu/kernels/warp.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/kernels/warp.cc"
#include <hwy/foreach_target.h>

#include "backends/cpu/kernels/interleaved-inl.h"

HWY_BEFORE_NAMESPACE();
namespace foveal::cpu::HWY_NAMESPACE {
namespace {

/// The pixels of a stretch go through each phase together, so that no load waits for a store.
constexpr int64_t stretch = 128;

/// Where the pixels of a stretch lie in the image: each between four of its pixels.
struct Places {
  enum class Kind : uint8_t { inside, outside, mixed };

  alignas(64) int32_t left[stretch], top[stretch];
  alignas(64) int32_t offsets[stretch];  ///< In bytes; negative for one that is not well inside.
  alignas(64) float across[stretch], down[stretch];
  Kind kinds[stretch / lanes];
};

/// `overrun` bytes may be read past the two pixels of a row.
HWY_INLINE void locate(const WarpJob& job, int64_t row, int64_t first, int64_t count,
                       int64_t pixel_bytes, int64_t overrun, Places& places) {
  const float* m = job.matrix;
  const auto y = static_cast<float>(row);
  const auto whole = [](int64_t n) FOVEAL_INLINE { return hn::Set(ints, static_cast<int32_t>(n)); };
  const Vec width = splat(static_cast<float>(job.width));
  const Vec height = splat(static_cast<float>(job.height));
  const IntVec last_offset =
      whole((job.height - 2) * job.row_bytes + (job.width - 2) * pixel_bytes - overrun);
  for (int64_t at = 0; at < count; at += lanes) {
    const Vec x = hn::ConvertTo(floats, hn::Iota(ints, 0) + whole(first + at));
    const auto mapped = [&](int i) FOVEAL_INLINE {
      return hn::MulAdd(x, splat(m[i]), splat(y * m[i + 1] + m[i + 2]));
    };
    Vec u = mapped(0);
    Vec v = mapped(3);
    if (job.has_perspective) {
      u /= mapped(6);
      v /= mapped(6);
    }
    // Far outside, one place is as good as another. NaN counts as that.
    u = hn::Min(hn::IfThenElse(u > splat(-2), u, splat(-2)), width);
    v = hn::Min(hn::IfThenElse(v > splat(-2), v, splat(-2)), height);
    if (job.is_nearest) {
      u = hn::Round(u);
      v = hn::Round(v);
    }
    const IntVec left = nearest_ints(hn::Floor(u));
    const IntVec top = nearest_ints(hn::Floor(v));
    const IntVec offsets = top * whole(job.row_bytes) + left * whole(pixel_bytes);
    const IntVec margins = left | top | (whole(job.width - 2) - left) |
                           (whole(job.height - 2) - top) | (last_offset - offsets);
    hn::Store(offsets | hn::BroadcastSignBit(margins), ints, places.offsets + at);
    store(u - hn::Floor(u), places.across + at);
    store(v - hn::Floor(v), places.down + at);
    Places::Kind& kind = places.kinds[at / lanes] = Places::Kind::inside;
    if (hn::AllFalse(ints, margins < hn::Zero(ints))) continue;
    hn::Store(left, ints, places.left + at);
    hn::Store(top, ints, places.top + at);
    const auto is_near = hn::And(hn::Min(u, v) > splat(-1), hn::And(u < width, v < height));
    kind = job.repeats_edge || !hn::AllFalse(floats, is_near) ? Places::Kind::mixed
                                                              : Places::Kind::outside;
  }
}

/// The two pixels of a row, for a place at the edge.
template <class T>
HWY_INLINE void copy_pair(const WarpJob& job, int64_t channels, int64_t left, int64_t y, T* pair) {
  const int64_t row = std::clamp<int64_t>(y, 0, job.height - 1);
  for (int64_t x = left; x < left + 2; ++x, pair += channels) {
    const int64_t column = std::clamp<int64_t>(x, 0, job.width - 1);
    const T* pixel =
        reinterpret_cast<const T*>(job.image + row * job.row_bytes) + column * channels;
    const bool is_image = job.repeats_edge || (column == x && row == y);
    for (int64_t c = 0; c < channels; ++c) pair[c] = is_image ? pixel[c] : static_cast<T>(job.fill);
  }
}

template <class V>
HWY_INLINE V between(V a, V b, V share) {
  return hn::MulAdd(b - a, share, a);
}

/// Gathers are slow on many processors, so scalar code lines up each pair as 64 bits.
template <int channels, int rows>
HWY_INLINE void line_up(const WarpJob& job, const Places& places, int64_t count,
                        uint64_t (&pairs)[rows][stretch]) {
  for (int64_t at = 0; at < count; at += lanes) {
    const Places::Kind kind = places.kinds[at / lanes];
    FOVEAL_UNROLL
    for (int row = 0; row < rows; ++row) {
      const std::byte* image = job.image + row * job.row_bytes;
      uint64_t* pair = pairs[row] + at;
      if (kind == Places::Kind::inside) {
        FOVEAL_UNROLL
        for (int i = 0; i < lanes; ++i) std::memcpy(pair + i, image + places.offsets[at + i], 8);
      } else if (kind == Places::Kind::outside) {
        std::memset(pair, static_cast<int>(job.fill), 8 * lanes);
      } else {
        for (int64_t i = at; i < at + lanes; ++i, ++pair) {
          if (places.offsets[i] >= 0) {
            std::memcpy(pair, image + places.offsets[i], 8);
          } else {
            copy_pair(job, channels, places.left[i], places.top[i] + row,
                      reinterpret_cast<uint8_t*>(pair));
          }
        }
      }
    }
  }
}

template <int channels, int rows>
void warp_bytes(const WarpJob job, int64_t row, uint8_t* result) {
  const PixelWriter writer(channels);
  Places places;
  alignas(64) uint64_t pairs[rows][stretch] = {};
  const IntVec own_word = hn::ShiftLeft<2>(hn::Iota(ints, 0) & hn::Set(ints, 3));
  for (int64_t first = 0; first < job.result_width; first += stretch) {
    const int64_t count = std::min(stretch, job.result_width - first);
    locate(job, row, first, count, channels, 8 - 2 * channels, places);
    line_up<channels, rows>(job, places, count, pairs);
    for (int64_t at = 0; at < count; at += lanes) {
      const auto word = [&](int which, int byte) FOVEAL_INLINE {
        const auto* words = reinterpret_cast<const uint8_t*>(pairs[which] + at);
        const IntVec low = hn::BitCast(ints, hn::Load(octets, words));
        const IntVec high = hn::BitCast(ints, hn::Load(octets, words + byte_lanes));
        return byte < 4 ? hn::ConcatEven(ints, high, low) : hn::ConcatOdd(ints, high, low);
      };
      const auto level = [&](int which, int byte) FOVEAL_INLINE {
        const IntVec choice = own_word + hn::Set(ints, int32_t(first_byte_only) + byte % 4);
        return hn::ConvertTo(floats, hn::TableLookupBytesOr0(word(which, byte), choice));
      };
      uint8_t* target = result + (first + at) * channels;
      const int64_t room = (job.result_width - first - at) * channels;
      if constexpr (rows == 1) {
        writer.write(word(0, 0), target, room);
      } else {
        const Vec across = load(places.across + at);
        Vec y[channels];
        FOVEAL_UNROLL
        for (int c = 0; c < channels; ++c) {
          y[c] =
              between(between(level(0, c), level(0, channels + c), across),
                      between(level(1, c), level(1, channels + c), across), load(places.down + at));
        }
        writer.write(y, target, room);
      }
    }
  }
}

/// A pixel at a time, with up to four of its channels in a vector.
template <int known_channels, bool is_nearest>
void warp_floats(const WarpJob job, int64_t row, float* result, float* scratch) {
  constexpr hn::CappedTag<float, known_channels == 1 ? 1 : 4> quad;
  const int64_t channels = known_channels > 0 ? known_channels : job.channels;
  float* edge = scratch + stretch * channels + 4;
  Places places;
  for (int64_t first = 0; first < job.result_width; first += stretch) {
    const int64_t count = std::min(stretch, job.result_width - first);
    locate(job, row, first, count, channels * int64_t{sizeof(float)}, 3 * sizeof(float), places);
    for (int64_t i = 0; i < count; ++i) {
      const float* upper = edge;
      const float* lower = edge + 2 * channels;
      if (HWY_LIKELY(places.offsets[i] >= 0)) {
        upper = reinterpret_cast<const float*>(job.image + places.offsets[i]);
        lower = reinterpret_cast<const float*>(job.image + places.offsets[i] + job.row_bytes);
      } else if (places.kinds[i / lanes] == Places::Kind::outside) {
        const int64_t end = std::min(i + lanes, count);
        std::fill(scratch + i * channels, scratch + end * channels, job.fill);
        i = end - 1;
        continue;
      } else {
        copy_pair(job, channels, places.left[i], places.top[i], edge);
        copy_pair(job, channels, places.left[i], places.top[i] + 1, edge + 2 * channels);
      }
      for (int64_t c = 0; c < channels; c += 4) {
        const auto along = [&](const float* pair) FOVEAL_INLINE {
          return between(hn::LoadU(quad, pair + c), hn::LoadU(quad, pair + channels + c),
                         hn::Set(quad, places.across[i]));
        };
        hn::StoreU(is_nearest ? hn::LoadU(quad, upper + c)
                              : between(along(upper), along(lower), hn::Set(quad, places.down[i])),
                   quad, scratch + i * channels + c);
      }
    }
    std::copy_n(scratch, count * channels, result + first * channels);
  }
}

void warp_row(const WarpJob& job, int64_t row, std::byte* result, std::byte* scratch) {
  if (job.is_float) {
    auto warp = job.channels == 1 ? warp_floats<1, false> : warp_floats<0, false>;
    if (job.channels == 3) warp = warp_floats<3, false>;
    if (job.is_nearest) warp = warp_floats<0, true>;
    return warp(job, row, reinterpret_cast<float*>(result), reinterpret_cast<float*>(scratch));
  }
  constexpr std::array nearest{warp_bytes<1, 1>, warp_bytes<2, 1>, warp_bytes<3, 1>,
                               warp_bytes<4, 1>};
  constexpr std::array bilinear{warp_bytes<1, 2>, warp_bytes<2, 2>, warp_bytes<3, 2>,
                                warp_bytes<4, 2>};
  (job.is_nearest ? nearest : bilinear)[job.channels - 1](job, row,
                                                          reinterpret_cast<uint8_t*>(result));
}

}  // namespace
}  // namespace foveal::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace foveal::cpu {

int64_t warp_scratch_bytes(int64_t channels) {
  // The results of a stretch and four pixels, each with room to overrun.
  return ((HWY_NAMESPACE::stretch + 4) * channels + 8) * int64_t{sizeof(float)};
}

void warp_row(const WarpJob& job, int64_t row, std::byte* result, std::byte* scratch) {
  FOVEAL_DISPATCH(warp_row)(job, row, result, scratch);
}

}  // namespace foveal::cpu
#endif
