// Vectors of bytes and of 16-bit numbers, and the ways between those and 32-bit lanes.

#if defined(FOVEAL_NARROW_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef FOVEAL_NARROW_INL_H
#undef FOVEAL_NARROW_INL_H
#else
#define FOVEAL_NARROW_INL_H
#endif

#include <array>

#include "backends/cpu/kernels/simd-inl.h"

/// For a lambda that works on vectors in registers.
#define FOVEAL_INLINE HWY_ATTR __attribute__((always_inline))

HWY_BEFORE_NAMESPACE();
namespace foveal::cpu::HWY_NAMESPACE {

inline constexpr hn::Repartition<uint8_t, Floats> octets;
inline constexpr hn::Repartition<int16_t, Floats> shorts;
using ByteVec = hn::Vec<decltype(octets)>;
using ShortVec = hn::Vec<decltype(shorts)>;
inline constexpr int64_t byte_lanes = 4 * lanes;
inline constexpr int64_t short_lanes = 2 * lanes;

/// Asks for the cache line that a pass through memory reaches a little after `place + offset`. The
/// processor's own prefetcher falls behind a pass that also computes.
HWY_INLINE void prefetch_ahead(const void* place, int64_t offset = 0) {
  constexpr int64_t distance = 2048;
  const uintptr_t address = reinterpret_cast<uintptr_t>(place) + offset + distance;
  // NOLINTNEXTLINE(performance-no-int-to-ptr): it may lie past the end of the array.
  __builtin_prefetch(reinterpret_cast<const void*>(address));
}

template <class T>
HWY_INLINE IntVec load_as_ints(const T* source) {
  return hn::PromoteTo(ints, hn::LoadU(hn::Rebind<T, Floats>(), source));
}

HWY_INLINE ShortVec load_as_shorts(const uint8_t* source) {
  return hn::PromoteTo(shorts, hn::LoadU(hn::Rebind<uint8_t, decltype(shorts)>(), source));
}

HWY_INLINE Vec load_as_floats(const float* source) { return load(source); }
HWY_INLINE Vec load_as_floats(const uint8_t* source) {
  return hn::ConvertTo(floats, load_as_ints(source));
}
HWY_INLINE Vec load_as_floats(const hwy::float16_t* source) {
  return hn::PromoteTo(floats, hn::LoadU(hn::Rebind<hwy::float16_t, Floats>(), source));
}

/// Ties go to even. NaN, and what int32 does not hold, give nothing above zero or else the most.
HWY_INLINE IntVec nearest_ints(Vec x) {
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3
  return IntVec{_mm512_maskz_cvtps_epi32(0xffff, x.raw)};
#elif HWY_ARCH_X86 && HWY_TARGET == HWY_AVX2
  return IntVec{_mm256_cvtps_epi32(x.raw)};
#elif HWY_ARCH_X86
  return IntVec{_mm_cvtps_epi32(x.raw)};
#else
  return hn::NearestInt(x);
#endif
}

/// Lane i is lane `indices[i]` of the two vectors together.
HWY_INLINE Vec lanes_of_pair(Vec low, Vec high, IntVec indices) {
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3
  return Vec{_mm512_permutex2var_ps(low.raw, indices.raw, high.raw)};
#else
  const IntVec last = hn::Set(ints, lanes - 1);
  const auto within = hn::IndicesFromVec(floats, indices & last);
  return hn::IfThenElse(hn::RebindMask(floats, indices > last), hn::TableLookupLanes(high, within),
                        hn::TableLookupLanes(low, within));
#endif
}

/// In each block of 128 bits, that block of `low` and then that of `high`, saturated.
HWY_INLINE ByteVec packed_blocks(ShortVec low, ShortVec high) {
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3
  return ByteVec{_mm512_packus_epi16(low.raw, high.raw)};
#elif HWY_ARCH_X86 && HWY_TARGET == HWY_AVX2
  return ByteVec{_mm256_packus_epi16(low.raw, high.raw)};
#else
  constexpr hn::Half<decltype(octets)> half;
  return hn::Combine(octets, hn::DemoteTo(half, high), hn::DemoteTo(half, low));
#endif
}

/// The lanes of all the vectors in order, saturated.
HWY_INLINE ByteVec saturated_bytes(ShortVec low, ShortVec high) {
  const ByteVec packed = packed_blocks(low, high);
  if constexpr (lanes == 4) return packed;
  constexpr hn::Repartition<uint64_t, Floats> halves;
  const auto both = hn::BitCast(halves, packed);
  return hn::BitCast(octets, hn::ConcatLowerLower(halves, hn::ConcatOdd(halves, both, both),
                                                  hn::ConcatEven(halves, both, both)));
}

HWY_INLINE ByteVec saturated_bytes(IntVec a, IntVec b, IntVec c, IntVec d) {
  const ByteVec packed =
      packed_blocks(hn::ReorderDemote2To(shorts, a, b), hn::ReorderDemote2To(shorts, c, d));
  if constexpr (lanes == 4) return packed;
  static constexpr auto order = [] {
    std::array<int32_t, lanes> sources{};
    for (int i = 0; i < lanes; ++i) sources[i] = i % (lanes / 4) * 4 + i / (lanes / 4);
    return sources;
  }();
  return hn::BitCast(octets, hn::TableLookupLanes(hn::BitCast(ints, packed),
                                                  hn::SetTableIndices(ints, order.data())));
}

/// One vector's worth.
HWY_INLINE auto saturated_levels(IntVec x) {
  constexpr hn::Rebind<uint8_t, Floats> levels;
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3
  return hn::Vec<decltype(levels)>{
      _mm512_maskz_cvtusepi32_epi8(0xffff, hn::Max(x, hn::Zero(ints)).raw)};
#else
  return hn::DemoteTo(levels, x);
#endif
}

/// Rounded and saturated, with NaN as zero.
HWY_INLINE ByteVec rounded_bytes(const Vec* x) {
  const auto whole = [&](int i) FOVEAL_INLINE { return nearest_ints(at_most(x[i], splat(255))); };
  return saturated_bytes(whole(0), whole(1), whole(2), whole(3));
}

/// Stores four vectors as the type of the target.
HWY_INLINE void store_four(const Vec* x, uint8_t* target) {
  hn::StoreU(rounded_bytes(x), octets, target);
}
HWY_INLINE void store_four(const Vec* x, float* target) {
  FOVEAL_UNROLL
  for (int i = 0; i < 4; ++i) store(x[i], target + i * lanes);
}
HWY_INLINE void store_four(const Vec* x, hwy::float16_t* target) {
  constexpr hn::Rebind<hwy::float16_t, Floats> halves;
  FOVEAL_UNROLL
  for (int i = 0; i < 4; ++i) hn::StoreU(hn::DemoteTo(halves, x[i]), halves, target + i * lanes);
}

}  // namespace foveal::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
