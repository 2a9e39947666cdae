// Vectors of int32 sums: their dot products, and their way to and from bytes.

#if defined(FOVEAL_INTEGERS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef FOVEAL_INTEGERS_INL_H
#undef FOVEAL_INTEGERS_INL_H
#else
#define FOVEAL_INTEGERS_INL_H
#endif

#include <bit>

#include "backends/cpu/kernels/integer_epilogue.h"
#include "backends/cpu/kernels/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace foveal::cpu::HWY_NAMESPACE {

HWY_INLINE IntVec as_ints(Vec x) { return hn::BitCast(ints, x); }
HWY_INLINE Vec as_floats(IntVec x) { return hn::BitCast(floats, x); }

template <class AnyPart>
HWY_INLINE IntVec load_ints(const int32_t* source, const AnyPart& part) {
  return as_ints(part.load(reinterpret_cast<const float*>(source)));
}

/// Adding this to a smaller float rounds it to a whole number, which the low bits then hold.
inline constexpr float rounder = 0x1.8p23F;

/// Whether float32 holds exactly every sum that these scales do not take past the range of a byte.
HWY_INLINE bool rescales_in_floats(const float* scales, int64_t count) {
  bool all = has_fused_multiply_add;
  for_each_vector(count, [&](int64_t at, auto part) HWY_ATTR {
    all &= hn::AllTrue(floats,
                       hn::Abs(part.keep(part.load(scales + at), splat(1))) >= splat(0x1p-16F));
  });
  return all;
}

/// The vector form of `ops::rescale`.
class Rescaler {
 public:
  HWY_INLINE explicit Rescaler(const ops::Levels& levels)
      : low_(splat(rounder + static_cast<float>(levels.low - levels.zero))),
        high_(splat(rounder + static_cast<float>(levels.high - levels.zero))),
        zero_(hn::Set(ints, levels.zero)) {}

  /// `rounder` plus the clipped steps from the zero point, if `rescales_in_floats`.
  HWY_INLINE Vec in_floats(Vec sums, Vec scales) const {
    return clipped(hn::MulAdd(sums, scales, splat(rounder)));
  }
  /// The same for any scales.
  HWY_INLINE Vec in_doubles(IntVec sums, Vec scales) const {
    const hn::Repartition<double, Floats> doubles;
    const hn::Half<Floats> half;
    const hn::Half<Ints> half_ints;
    const auto big = hn::Set(doubles, 0x1.8p52);
    const auto rounded = [&](auto some_sums, auto some_scales) HWY_ATTR {
      return hn::DemoteTo(half, hn::MulAdd(hn::PromoteTo(doubles, some_sums),
                                           hn::PromoteTo(doubles, some_scales), big) -
                                    big);
    };
    const Vec steps =
        hn::Combine(floats, rounded(hn::UpperHalf(half_ints, sums), hn::UpperHalf(half, scales)),
                    rounded(hn::LowerHalf(half_ints, sums), hn::LowerHalf(half, scales)));
    return clipped(steps + splat(rounder));
  }
  /// The result, in the low byte of each lane.
  HWY_INLINE IntVec levels(Vec rounded) const { return as_ints(rounded) + zero_; }

 private:
  HWY_INLINE Vec clipped(Vec x) const { return hn::Min(hn::Max(x, low_), high_); }

  Vec low_, high_;
  IntVec zero_;
};

}  // namespace foveal::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
