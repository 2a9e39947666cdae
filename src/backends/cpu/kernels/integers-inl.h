// Vectors of int32 sums: their dot products, and their way to and from bytes.

#if defined(FOVEAL_INTEGERS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef FOVEAL_INTEGERS_INL_H
#undef FOVEAL_INTEGERS_INL_H
#else
#define FOVEAL_INTEGERS_INL_H
#endif

#include "backends/cpu/kernels/integer_epilogue.h"
#include "backends/cpu/kernels/narrow-inl.h"

HWY_BEFORE_NAMESPACE();
namespace foveal::cpu::HWY_NAMESPACE {

HWY_INLINE IntVec as_ints(Vec x) { return hn::BitCast(ints, x); }
HWY_INLINE Vec as_floats(IntVec x) { return hn::BitCast(floats, x); }

template <class AnyPart>
HWY_INLINE IntVec load_ints(const int32_t* source, const AnyPart& part) {
  return as_ints(part.load(reinterpret_cast<const float*>(source)));
}

/// A sum of what `accumulate_dots` adds.
template <int unit_bytes>
class DotSum {
 public:
  HWY_INLINE explicit DotSum(IntVec start) : sum_(start) {}
  HWY_INLINE void add(IntVec a, IntVec b) { accumulate_dots<unit_bytes>(sum_, a, b); }
  HWY_INLINE IntVec total() const { return sum_; }

 private:
  IntVec sum_;
};

#if HWY_ARCH_ARM
/// NEON's products of halves widen, so the two of a word are added up only at the end.
template <>
class DotSum<2> {
 public:
  HWY_INLINE explicit DotSum(IntVec start) : start_(start) {}
  HWY_INLINE void add(IntVec a, IntVec b) {
    const int16x8_t x = vreinterpretq_s16_s32(a.raw);
    const int16x8_t y = vreinterpretq_s16_s32(b.raw);
    low_ = vmlal_s16(low_, vget_low_s16(x), vget_low_s16(y));
    high_ = vmlal_high_s16(high_, x, y);
  }
  HWY_INLINE IntVec total() const { return start_ + IntVec{vpaddq_s32(low_, high_)}; }

 private:
  IntVec start_;
  int32x4_t low_{}, high_{};
};
#endif

/// The vector form of `ops::rescale`.
class Rescaler {
 public:
  HWY_INLINE explicit Rescaler(const ops::Levels& levels)
      : low_(splat(static_cast<float>(levels.low - levels.zero))),
        high_(splat(static_cast<float>(levels.high - levels.zero))),
        zero_(hn::Set(ints, levels.zero)) {}

  /// From the zero point.
  HWY_INLINE IntVec steps(Vec sums, Vec scales) const {
    return nearest_ints(hn::Min(hn::Max(sums * scales, low_), high_));
  }
  HWY_INLINE IntVec operator()(Vec sums, Vec scales) const { return steps(sums, scales) + zero_; }
  HWY_INLINE IntVec operator()(IntVec sums, Vec scales) const {
    return (*this)(hn::ConvertTo(floats, sums), scales);
  }

 private:
  Vec low_, high_;
  IntVec zero_;
};

/// The same for four vectors that fill one of bytes, where packing does half of the clipping.
class PackingRescaler {
 public:
  HWY_INLINE explicit PackingRescaler(const ops::Levels& levels)
      : PackingRescaler(levels, levels.dtype == DType::i8 ? 128 : 0) {}

  HWY_INLINE ByteVec operator()(const IntVec* sums, const Vec* scales) const {
    const auto level = [&](int i) FOVEAL_INLINE {
      return nearest_ints(hn::Min(hn::ConvertTo(floats, sums[i]) * scales[i], high_)) + zero_;
    };
    return hn::Xor(hn::Max(saturated_bytes(level(0), level(1), level(2), level(3)), low_), flip_);
  }

 private:
  HWY_INLINE PackingRescaler(const ops::Levels& levels, int flip)
      : high_(splat(static_cast<float>(levels.high - levels.zero))),
        zero_(hn::Set(ints, levels.zero + flip)),
        low_(hn::Set(octets, levels.low + flip)),
        flip_(hn::Set(octets, flip)) {}

  Vec high_;
  IntVec zero_;
  ByteVec low_, flip_;
};

}  // namespace foveal::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
