#include "backends/cpu/kernels/filters.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/kernels/filters.cc"
#include <hwy/foreach_target.h>

#include "backends/cpu/kernels/interleaved-inl.h"
#include "backends/cpu/kernels/math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace foveal::cpu::HWY_NAMESPACE {
namespace {

/// The elements of a block, where they lie.
template <int64_t block>
struct InPlace {
  int64_t at;

  template <class T>
  HWY_INLINE const T* from(const std::byte* row) const {
    return reinterpret_cast<const T*>(row) + at;
  }
  template <class T, class Store>
  HWY_INLINE void to(T* result, const Store& store) const {
    store(result + at);
  }
};

/// Likewise through a buffer, for a row that is shorter than a block.
template <int64_t block>
struct Padded {
  int64_t count;
  std::array<float, block> buffer{};

  template <class T>
  HWY_INLINE const T* from(const std::byte* row) {
    return static_cast<T*>(std::memcpy(buffer.data(), row, count * sizeof(T)));
  }
  template <class T, class Store>
  HWY_INLINE void to(T* result, const Store& store) {
    store(reinterpret_cast<T*>(buffer.data()));
    std::memcpy(result, buffer.data(), count * sizeof(T));
  }
};

/// Asks for some memory in a number of equal steps.
class Fetcher {
 public:
  HWY_INLINE Fetcher(Later later, int64_t steps)
      : next_(reinterpret_cast<uintptr_t>(later.data)),
        end_(next_ + later.bytes),
        step_(later.bytes / steps + 1),
        limit_(next_) {}

  HWY_INLINE void step() {
    limit_ += step_;
    for (; next_ < std::min(limit_, end_); next_ += 64) prefetch_to_l2(next_);
  }

 private:
  uintptr_t next_, end_, step_, limit_;
};

/// The last block overlaps the one before.
template <int64_t block, class Body>
HWY_INLINE void for_each_block(int64_t count, Later later, const Body& body) {
  if (count < block) return body(Padded<block>{count});
  Fetcher fetcher(later, count / block);
  for (int64_t at = 0; at < count; at += block) {
    fetcher.step();
    body(InPlace<block>{std::min(at, count - block)});
  }
}

template <ScalarFn fn, class T>
HWY_INLINE ByteVec extreme(ByteVec a, ByteVec b) {
  if constexpr (sizeof(T) == 1) return fn == ScalarFn::min ? hn::Min(a, b) : hn::Max(a, b);
  const Vec x = hn::BitCast(floats, a);
  const Vec y = hn::BitCast(floats, b);
  return hn::BitCast(octets, fn == ScalarFn::min ? minimum(x, y) : maximum(x, y));
}

template <ScalarFn fn, class T, int vectors>
void fold_blocks(RowList rows, std::byte* result, std::byte* second, int64_t bytes, Later later) {
  const RowList shared = second != nullptr ? rows.subspan(1, rows.size() - 2) : rows.subspan(1);
  for_each_block<vectors * byte_lanes>(bytes, later, [&](auto block) FOVEAL_INLINE {
    ByteVec best[vectors];
    const auto* first = block.template from<uint8_t>(shared.front());
    FOVEAL_UNROLL
    for (int i = 0; i < vectors; ++i) best[i] = hn::LoadU(octets, first + i * byte_lanes);
    for (const std::byte* row : shared.subspan(1)) {
      const auto* x = block.template from<uint8_t>(row);
      FOVEAL_UNROLL
      for (int i = 0; i < vectors; ++i)
        best[i] = extreme<fn, T>(best[i], hn::LoadU(octets, x + i * byte_lanes));
    }
    const auto finish = [&](const std::byte* row, std::byte* target) FOVEAL_INLINE {
      const auto* x = block.template from<uint8_t>(row);
      block.to(reinterpret_cast<uint8_t*>(target), [&](uint8_t* y) FOVEAL_INLINE {
        FOVEAL_UNROLL
        for (int i = 0; i < vectors; ++i) {
          hn::StoreU(extreme<fn, T>(best[i], hn::LoadU(octets, x + i * byte_lanes)), octets,
                     y + i * byte_lanes);
        }
      });
    };
    finish(rows.front(), result);
    if (second != nullptr) finish(rows.back(), second);
  });
}

template <ScalarFn fn, class T>
void fold_rows(RowList rows, std::byte* result, std::byte* second, int64_t bytes, Later later) {
  (bytes < 4 * byte_lanes ? fold_blocks<fn, T, 1> : fold_blocks<fn, T, 4>)(rows, result, second,
                                                                           bytes, later);
}

RowsFolder rows_folder(ScalarFn fn, DType dtype) {
  using enum ScalarFn;
  if (dtype == DType::u8) return fn == min ? fold_rows<min, uint8_t> : fold_rows<max, uint8_t>;
  return fn == min ? fold_rows<min, float> : fold_rows<max, float>;
}

template <ScalarFn fn, int size, int channels>
void fold_neighbours(const std::byte* row, std::byte* result, int64_t bytes, Later later) {
  const auto fold = [&](int64_t at) FOVEAL_INLINE {
    const ByteVec first = hn::LoadU(octets, reinterpret_cast<const uint8_t*>(row) + at);
    const ByteVec next = hn::LoadU(octets, reinterpret_cast<const uint8_t*>(row) + at + 16);
    const auto pair = [&]<int shift>(std::integral_constant<int, shift>) FOVEAL_INLINE {
      const ByteVec a = hn::CombineShiftRightBytes<shift>(octets, next, first);
      if constexpr (shift + channels == 16) {
        return extreme<fn, uint8_t>(a, next);
      } else {
        return extreme<fn, uint8_t>(
            a, hn::CombineShiftRightBytes<shift + channels>(octets, next, first));
      }
    };
    ByteVec best = extreme<fn, uint8_t>(first, pair(std::integral_constant<int, channels>()));
    if constexpr (size == 5)
      best = extreme<fn, uint8_t>(best, pair(std::integral_constant<int, 3 * channels>()));
    hn::StoreU(best, octets, reinterpret_cast<uint8_t*>(result) + at);
  };
  const auto ahead = reinterpret_cast<uintptr_t>(later.data);
  for (int64_t at = 0; at + byte_lanes < bytes; at += byte_lanes) {
    if (later.bytes > 0) prefetch_to_l2(ahead + at);
    fold(at);
  }
  fold(bytes - byte_lanes);
}

template <ScalarFn fn, int size>
NeighbourFolder folder_by_channels(int64_t channels) {
  if (channels == 1) return fold_neighbours<fn, size, 1>;
  if (channels == 3) return fold_neighbours<fn, size, 3>;
  return channels == 4 ? fold_neighbours<fn, size, 4> : nullptr;
}

NeighbourFolder neighbour_folder(ScalarFn fn, int64_t size, int64_t channels, int64_t bytes) {
  using enum ScalarFn;
  if (bytes < byte_lanes || (size != 3 && size != 5)) return nullptr;
  if (size == 3)
    return (fn == min ? folder_by_channels<min, 3> : folder_by_channels<max, 3>)(channels);
  return (fn == min ? folder_by_channels<min, 5> : folder_by_channels<max, 5>)(channels);
}

template <class From, class To>
void weigh_rows(RowList rows, const float* weights, std::byte* result, int64_t count, Later later) {
  for_each_block<4 * lanes>(count, later, [&](auto block) FOVEAL_INLINE {
    Vec sums[4];
    const auto* first = block.template from<From>(rows.front());
    FOVEAL_UNROLL
    for (int i = 0; i < 4; ++i) sums[i] = load_as_floats(first + i * lanes) * splat(weights[0]);
    for (size_t tap = 1; tap < rows.size(); ++tap) {
      const auto* x = block.template from<From>(rows[tap]);
      FOVEAL_UNROLL
      for (int i = 0; i < 4; ++i)
        sums[i] = hn::MulAdd(load_as_floats(x + i * lanes), splat(weights[tap]), sums[i]);
    }
    block.to(reinterpret_cast<To*>(result), [&](To* y) FOVEAL_INLINE { store_four(sums, y); });
  });
}

template <class From>
RowsWeigher weigher_from(DType to) {
  if constexpr (has_float16_casts(lanes)) {
    if (to == DType::f16) return weigh_rows<From, hwy::float16_t>;
  }
  return to == DType::u8 ? weigh_rows<From, uint8_t> : weigh_rows<From, float>;
}

RowsWeigher rows_weigher(DType from, DType to) {
  if constexpr (has_float16_casts(lanes)) {
    if (from == DType::f16) return weigher_from<hwy::float16_t>(to);
  }
  return from == DType::u8 ? weigher_from<uint8_t>(to) : weigher_from<float>(to);
}

constexpr hn::RebindToUnsigned<decltype(shorts)> naturals;
using NaturalVec = hn::Vec<decltype(naturals)>;

void weigh_bytes(RowList rows, const uint16_t* weights, uint16_t* result, int64_t count,
                 Later later) {
  for_each_block<4 * short_lanes>(count, later, [&](auto block) FOVEAL_INLINE {
    NaturalVec sums[4];
    FOVEAL_UNROLL
    for (NaturalVec& sum : sums) sum = hn::Zero(naturals);
    for (size_t tap = 0; tap < rows.size(); ++tap) {
      const auto* x = block.template from<uint8_t>(rows[tap]);
      const NaturalVec weight = hn::Set(naturals, weights[tap]);
      FOVEAL_UNROLL
      for (int i = 0; i < 4; ++i)
        sums[i] += hn::BitCast(naturals, load_as_shorts(x + i * short_lanes)) * weight;
    }
    block.to(result, [&](uint16_t* y) FOVEAL_INLINE {
      FOVEAL_UNROLL
      for (int i = 0; i < 4; ++i) hn::StoreU(sums[i], naturals, y + i * short_lanes);
    });
  });
}

void weigh_to_bytes(RowList rows, const uint16_t* weights, uint8_t* result, int64_t count,
                    Later later) {
  // Half a level, and what the products lose on average by rounding down.
  const NaturalVec start = hn::Set(naturals, static_cast<uint16_t>(128 + rows.size() / 2));
  for_each_block<4 * short_lanes>(count, later, [&](auto block) FOVEAL_INLINE {
    NaturalVec sums[4] = {start, start, start, start};
    for (size_t tap = 0; tap < rows.size(); ++tap) {
      const auto* x = block.template from<uint16_t>(rows[tap]);
      const NaturalVec weight = hn::Set(naturals, weights[tap]);
      FOVEAL_UNROLL
      for (int i = 0; i < 4; ++i) {
        sums[i] = hn::SaturatedAdd(sums[i],
                                   hn::MulHigh(hn::LoadU(naturals, x + i * short_lanes), weight));
      }
    }
    const auto level = [&](int i) FOVEAL_INLINE {
      return hn::BitCast(shorts, hn::ShiftRight<8>(sums[i]));
    };
    block.to(result, [&](uint8_t* y) FOVEAL_INLINE {
      hn::StoreU(saturated_bytes(level(0), level(1)), octets, y);
      hn::StoreU(saturated_bytes(level(2), level(3)), octets, y + byte_lanes);
    });
  });
}

/// `known_taps` is 0 for any number.
template <class To, int known_taps, bool fits_one_vector>
void pick_taps(const Picks& picks, const float* row, std::byte* results, Later later) {
  constexpr hn::Rebind<uint8_t, Floats> levels;
  const int64_t taps = known_taps > 0 ? known_taps : picks.taps;
  const int64_t distance = picks.tap_distance;
  const int64_t count = picks.count;
  const float* tables = picks.tables;
  Fetcher fetcher(later, std::ssize(picks.runs));
  for (const auto [source, target, at] : picks.runs) {
    fetcher.step();
    const float* table = tables + at;
    const IntVec offsets = hn::BitCast(ints, load(table));
    const auto tap_at = [&](const float* x) FOVEAL_INLINE {
      if (fits_one_vector)
        return hn::TableLookupLanes(load(x), hn::IndicesFromVec(floats, offsets));
      return lanes_of_pair(load(x), load(x + lanes), offsets);
    };
    Vec sum = tap_at(row + source);
    if (known_taps != 1) sum *= load(table + lanes);
    for (int64_t tap = 1; tap < taps; ++tap)
      sum = hn::MulAdd(tap_at(row + source + tap * distance), load(table + (1 + tap) * lanes), sum);

    To* result = reinterpret_cast<To*>(results) + target;
    To last[lanes];
    To* place = HWY_LIKELY(target + lanes <= count) ? result : last;
    if constexpr (sizeof(To) == 1) {
      hn::StoreU(saturated_levels(nearest_ints(at_most(sum, splat(255)))), levels, place);
    } else {
      store(sum, place);
    }
    if (HWY_UNLIKELY(place == last)) std::copy_n(last, count - target, result);
  }
}

template <class To, bool fits>
Picker picker_by_taps(int64_t taps) {
  if (taps == 1) return pick_taps<To, 1, fits>;
  return taps == 2 ? pick_taps<To, 2, fits> : pick_taps<To, 0, fits>;
}

Picker picker_for(const Picks& picks, DType dtype) {
  if (dtype == DType::u8) {
    return (picks.fits_one_vector ? picker_by_taps<uint8_t, true>
                                  : picker_by_taps<uint8_t, false>)(picks.taps);
  }
  return (picks.fits_one_vector ? picker_by_taps<float, true>
                                : picker_by_taps<float, false>)(picks.taps);
}

}  // namespace
}  // namespace foveal::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace foveal::cpu {

RowsFolder rows_folder(ScalarFn fn, DType dtype) { return FOVEAL_DISPATCH(rows_folder)(fn, dtype); }

NeighbourFolder neighbour_folder(ScalarFn fn, int64_t size, int64_t channels, int64_t bytes) {
  return FOVEAL_DISPATCH(neighbour_folder)(fn, size, channels, bytes);
}

RowsWeigher rows_weigher(DType from, DType to) { return FOVEAL_DISPATCH(rows_weigher)(from, to); }

void weigh_bytes(RowList rows, const uint16_t* weights, uint16_t* result, int64_t count,
                 Later later) {
  FOVEAL_DISPATCH(weigh_bytes)(rows, weights, result, count, later);
}

void weigh_to_bytes(RowList rows, const uint16_t* weights, uint8_t* result, int64_t count,
                    Later later) {
  FOVEAL_DISPATCH(weigh_to_bytes)(rows, weights, result, count, later);
}

Picker picker_for(const Picks& picks, DType dtype) {
  return FOVEAL_DISPATCH(picker_for)(picks, dtype);
}

}  // namespace foveal::cpu
#endif
