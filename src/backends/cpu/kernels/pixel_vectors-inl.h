// Vectors of pixels: their colour arithmetic, and picking them out of a row of a frame.

#if defined(FOVEAL_PIXEL_VECTORS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef FOVEAL_PIXEL_VECTORS_INL_H
#undef FOVEAL_PIXEL_VECTORS_INL_H
#else
#define FOVEAL_PIXEL_VECTORS_INL_H
#endif

#include "backends/cpu/kernels/pixels.h"
#include "backends/cpu/kernels/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace foveal::cpu::HWY_NAMESPACE {

/// Three components of a vector of pixels.
struct PixelVectors {
  Vec x, y, z;
};

HWY_INLINE PixelVectors plus_weighted(const PixelVectors& sum, const PixelVectors& v, Vec weight) {
  return {hn::MulAdd(v.x, weight, sum.x), hn::MulAdd(v.y, weight, sum.y),
          hn::MulAdd(v.z, weight, sum.z)};
}

HWY_INLINE PixelVectors no_pixels() { return {zero(), zero(), zero()}; }

HWY_INLINE PixelVectors load_planes(const float* first, int64_t stride) {
  return {load(first), load(first + stride), load(first + 2 * stride)};
}

HWY_INLINE void store_planes(const PixelVectors& v, float* first, int64_t stride) {
  store(v.x, first);
  store(v.y, first + stride);
  store(v.z, first + 2 * stride);
}

HWY_INLINE PixelVectors within_bytes(const PixelVectors& v) {
  const auto clamped = [](Vec x) HWY_ATTR { return hn::Min(hn::Max(x, zero()), splat(255)); };
  return {clamped(v.x), clamped(v.y), clamped(v.z)};
}

/// A recipe's matrix, in registers where there are enough.
class PixelMatrix {
 public:
  HWY_INLINE explicit PixelMatrix(const ops::ImageRecipe::Matrix& matrix) {
    FOVEAL_UNROLL
    for (int i = 0; i < 12; ++i) entries_[i] = splat(matrix[i / 4][i % 4]);
  }

  HWY_INLINE PixelVectors operator()(const PixelVectors& v) const {
    const auto row = [&](const Vec* m) HWY_ATTR {
      return hn::MulAdd(v.x, m[0], hn::MulAdd(v.y, m[1], hn::MulAdd(v.z, m[2], m[3])));
    };
    return {row(entries_), row(entries_ + 4), row(entries_ + 8)};
  }

 private:
  Vec entries_[12];
};

class ToRgb {
 public:
  HWY_INLINE explicit ToRgb(const FrameSampling& frame)
      : matrix_(frame.recipe->color),
        black_(splat(frame.recipe->black)),
        converts_(frame.converts) {}

  HWY_INLINE PixelVectors operator()(const PixelVectors& v) const {
    return converts_ ? within_bytes(matrix_({hn::Max(v.x, black_), v.y, v.z})) : v;
  }

 private:
  PixelMatrix matrix_;
  Vec black_;
  bool converts_;
};

/// A pixel's components lie in `words` words of 32 bits: the first ones in a word each, and the
/// rest together. This is the row that each word comes from.
template <int words>
struct PixelRow {
  PixelRow() = default;
  HWY_INLINE PixelRow(const FrameSampling& frame, int64_t y) {
    FOVEAL_UNROLL
    for (int i = 0; i < words; ++i) {
      const int plane = frame.layout->components[i].plane;
      const int shift = frame.layout->planes[plane].block_height / 2;
      bytes[i] = frame.planes[plane] + (y >> shift) * frame.strides[plane];
    }
  }

  const uint8_t* bytes[words];
};

/// Gathers are slow, so it permutes the few vectors of bytes that hold the pixels, if there are
/// few.
template <int words>
class PixelPicker {
 public:
  static constexpr int32_t vector_bytes = 4 * lanes;
  using IntVec = hn::Vec<Ints>;

  /// For the columns `x`, which lie from `least` to `most` in rows of `width` pixels.
  HWY_NOINLINE PixelPicker(const ops::PixelLayout& layout, int64_t width, IntVec x, int32_t least,
                           int32_t most) {
    constexpr int32_t most_vectors = 12;
    constexpr int32_t zeroed_bytes = -0x7f7f8000;  // 0x80808000
    const IntVec lane_starts = hn::ShiftLeft<2>(hn::And(hn::Iota(ints, 0), all(3)));
    FOVEAL_UNROLL
    for (int i = 0; i < 3; ++i) {
      const ops::ComponentLayout& component = layout.components[i];
      const int shift = component.shared_by / 2;
      const IntVec addresses =
          hn::Mul(hn::ShiftRightSame(x, shift), all(component.step)) + all(component.offset);
      const int word = std::min(i, words - 1);
      Window& window = windows_[word];
      if (i == word) {
        const auto bytes = static_cast<int32_t>(layout.planes[component.plane].row_bytes(width));
        const int32_t lowest = ((least >> shift) * component.step + component.offset) & ~3;
        const int32_t highest = (most >> shift) * component.step + component.offset;
        const int32_t spanned = ((highest - lowest) / vector_bytes + 1) * vector_bytes;
        window = {std::min(lowest, bytes - spanned), spanned};
        offsets_[i] = hn::And(addresses - all(window.start), all(~3));
        if (window.start < 0 || spanned > most_vectors * vector_bytes) {
          window = {0, -bytes};
          offsets_[i] = hn::Min(hn::And(addresses, all(~3)), all(std::max(bytes - 4, 0)));
        }
        orders_[i] =
            hn::IndicesFromVec(ints, hn::And(hn::ShiftRight<2>(offsets_[i]), all(lanes - 1)));
      }
      selectors_[i] =
          addresses - all(window.start) - offsets_[word] + lane_starts + all(zeroed_bytes);
    }
  }

  HWY_INLINE PixelVectors pick(const PixelRow<words>& row) const {
    IntVec picked[words];
    FOVEAL_UNROLL
    for (int i = 0; i < words; ++i) {
      const Window window = windows_[i];
      if (HWY_UNLIKELY(window.bytes < 0)) {
        picked[i] = gather(row.bytes[i], offsets_[i], -window.bytes);
        continue;
      }
      const uint8_t* start = row.bytes[i] + window.start;
      picked[i] = permuted(start, i);
      for (int32_t offset = vector_bytes; offset < window.bytes; offset += vector_bytes) {
        picked[i] =
            hn::IfThenElse(offsets_[i] < all(offset), picked[i], permuted(start + offset, i));
      }
    }
    return widened(picked);
  }

  /// For a picker of the first columns of a long row: as many, `skipped` bytes on.
  HWY_INLINE PixelVectors pick_adjacent(const PixelRow<words>& row,
                                        const int64_t (&skipped)[words]) const {
    IntVec picked[words];
    FOVEAL_UNROLL
    for (int i = 0; i < words; ++i) picked[i] = permuted(row.bytes[i] + skipped[i], i);
    return widened(picked);
  }

  HWY_INLINE void prefetch(const PixelRow<words>& row) const {
    FOVEAL_UNROLL
    for (int i = 0; i < words; ++i) {
      const uintptr_t start = reinterpret_cast<uintptr_t>(row.bytes[i]) + windows_[i].start;
      for (int32_t offset = 0; offset < windows_[i].bytes; offset += 64)
        prefetch_to_l2(start + offset);
    }
  }

  static HWY_INLINE IntVec all(int32_t value) { return hn::Set(ints, value); }

 private:
  /// The bytes of a row that are permuted. For a gather, `bytes` is minus those of the whole row.
  struct Window {
    int32_t start, bytes;
  };

  HWY_INLINE IntVec permuted(const uint8_t* start, int word) const {
    const hn::Repartition<uint8_t, Ints> bytes;
    return hn::TableLookupLanes(hn::BitCast(ints, hn::LoadU(bytes, start)), orders_[word]);
  }

  HWY_INLINE PixelVectors widened(const IntVec (&picked)[words]) const {
    const auto component = [&](int i) HWY_ATTR {
      return hn::ConvertTo(floats,
                           hn::TableLookupBytesOr0(picked[std::min(i, words - 1)], selectors_[i]));
    };
    return {component(0), component(1), component(2)};
  }

  static HWY_INLINE IntVec gather(const uint8_t* row, IntVec offsets, int32_t row_bytes) {
    if (row_bytes >= 4)
      return hn::GatherOffset(ints, reinterpret_cast<const int32_t*>(row), offsets);
    return all(row[0] | row[row_bytes / 2] << 8 | row[row_bytes - 1] << 16);
  }

  IntVec selectors_[3];  // Each takes a component's byte out of its word.
  decltype(hn::IndicesFromVec(ints, IntVec())) orders_[words];
  Window windows_[words];
  IntVec offsets_[words];  // Of the words, in the window.
};

}  // namespace foveal::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
