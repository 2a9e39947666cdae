// The few vector operations that Highway 1.0 lacks, on x86 and on 64-bit Arm.

#if defined(FOVEAL_SIMD_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef FOVEAL_SIMD_INL_H
#undef FOVEAL_SIMD_INL_H
#else
#define FOVEAL_SIMD_INL_H
#endif

#include <hwy/highway.h>

#include <algorithm>
#include <cstring>

#include "backends/cpu/target.h"

#ifndef FOVEAL_DISPATCH

/// The version of a kernel for `target()`.
#define FOVEAL_DISPATCH(kernel)                     \
  dispatch<decltype(&HWY_STATIC_DISPATCH(kernel))>( \
      &HWY_STATIC_DISPATCH(kernel), HWY_CHOOSE_AVX2(kernel), HWY_CHOOSE_AVX3(kernel))

/// Likewise for a kernel that calls `accumulate_dots`, whose vectors have `target().dot_lanes()`.
#define FOVEAL_DISPATCH_DOTS(kernel)                         \
  dispatch<decltype(&HWY_STATIC_DISPATCH(kernel))>(          \
      &HWY_STATIC_DISPATCH(kernel), HWY_CHOOSE_AVX2(kernel), \
      target().has_byte_dots ? HWY_CHOOSE_AVX3(kernel) : HWY_CHOOSE_AVX2(kernel))

/// Arrays of vectors stay in registers only if every loop over them is unrolled.
#define FOVEAL_UNROLL _Pragma("GCC unroll 32")

/// Lets the assembler take Arm's dot product. The compiler is not told of it, so it uses nothing
/// else that came with it.
#if defined(__ARM_FEATURE_DOTPROD)
#define FOVEAL_SDOT "sdot "
#else
#define FOVEAL_SDOT ".arch armv8.2-a+dotprod\n sdot "
#endif

namespace foveal::cpu {

template <class Kernel>
Kernel dispatch(Kernel baseline, Kernel avx2, Kernel avx512) {
  static const InstructionSet set = target().instruction_set;
  if (set == InstructionSet::avx512) return avx512;
  return set == InstructionSet::avx2 ? avx2 : baseline;
}

}  // namespace foveal::cpu

#endif

HWY_BEFORE_NAMESPACE();
namespace foveal::cpu::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

using Floats = hn::ScalableTag<float>;
using Ints = hn::RebindToSigned<Floats>;
using Vec = hn::Vec<Floats>;
using IntVec = hn::Vec<Ints>;
inline constexpr Floats floats;
inline constexpr Ints ints;
inline constexpr int64_t lanes = hn::MaxLanes(floats);
inline constexpr int registers = HWY_ARCH_X86 && HWY_TARGET > HWY_AVX3 ? 16 : 32;

HWY_INLINE Vec splat(float value) { return hn::Set(floats, value); }
HWY_INLINE Vec zero() { return hn::Zero(floats); }
HWY_INLINE Vec load(const float* source) { return hn::LoadU(floats, source); }
HWY_INLINE void store(Vec v, float* target) { hn::StoreU(v, floats, target); }

HWY_INLINE float sum_of(Vec v) {
#if HWY_ARCH_ARM
  // Halves first, so that it rounds as on x86.
  return vaddv_f32(vadd_f32(vget_low_f32(v.raw), vget_high_f32(v.raw)));
#else
  return hn::GetLane(hn::SumOfLanes(floats, v));
#endif
}

/// Empty braces do not do this on NEON, whose vectors have a constructor.
template <class Vector, size_t count>
HWY_INLINE void set_to_zero(Vector (&vectors)[count]) {
  FOVEAL_UNROLL
  for (size_t i = 0; i < count; ++i) vectors[i] = hn::Zero(hn::DFromV<Vector>());
}

/// The first `count` bytes of a vector of them, or all. Memory past them is never touched.
template <class Tag>
HWY_INLINE hn::Vec<Tag> load_some_bytes(Tag tag, const uint8_t* source, int64_t count) {
  constexpr int64_t size = hn::MaxLanes(Tag());
  if (count >= size) return hn::LoadU(tag, source);
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3
  return hn::MaskedLoad(hn::FirstN(tag, count), tag, source);
#else
  uint8_t padded[size] = {};
  std::memcpy(padded, source, count);
  return hn::LoadU(tag, padded);
#endif
}

using LaneBytes = hn::Rebind<uint8_t, Floats>;
inline constexpr LaneBytes lane_bytes;

HWY_INLINE hn::Vec<LaneBytes> low_bytes(IntVec x) {
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3
  return hn::Vec<LaneBytes>{_mm512_maskz_cvtepi32_epi8(0xffff, x.raw)};
#else
  return hn::TruncateTo(lane_bytes, hn::BitCast(hn::RebindToUnsigned<Floats>(), x));
#endif
}

/// The first lanes of a vector. Memory past them is never touched, and loads as zero.
class Part {
 public:
  /// All lanes if `count` is that many or more.
  HWY_INLINE explicit Part(int64_t count)
      : mask_(hn::FirstN(floats, std::min(count, lanes))), count_(count) {}

  HWY_INLINE Vec load(const float* source) const {
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2
    return hn::MaskedLoad(mask_, floats, source);
#elif HWY_ARCH_ARM
    if (HWY_LIKELY(count_ >= lanes)) return hn::LoadU(floats, source);
    float32x4_t some = vdupq_n_f32(0);
    if (count_ > 0) some = vld1q_lane_f32(source, some, 0);
    if (count_ > 1) some = vld1q_lane_f32(source + 1, some, 1);
    if (count_ > 2) some = vld1q_lane_f32(source + 2, some, 2);
    return Vec{some};
#else
    if (count_ >= lanes) return hn::LoadU(floats, source);
    float padded[lanes] = {};
    for (int64_t i = 0; i < lanes - 1; ++i) padded[i] = i < count_ ? source[i] : 0;
    return hn::LoadU(floats, padded);
#endif
  }

  HWY_INLINE void store(Vec v, float* target) const {
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3
    hn::BlendedStore(v, mask_, floats, target);
#else
    if (HWY_LIKELY(count_ >= lanes)) {
      hn::StoreU(v, floats, target);
    } else {
      store_some(v, target, count_);
    }
#endif
  }

  /// A byte for each lane, unsigned.
  HWY_INLINE IntVec load_bytes(const uint8_t* source) const {
    return hn::PromoteTo(ints, load_some_bytes(lane_bytes, source, count_));
  }
  /// The low byte of each lane.
  HWY_INLINE void store_bytes(IntVec v, uint8_t* target) const {
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3
    _mm_mask_storeu_epi8(target, mask_.raw, low_bytes(v).raw);
#else
    if (HWY_LIKELY(count_ >= lanes)) {
      hn::StoreU(low_bytes(v), lane_bytes, target);
    } else {
      uint8_t all[lanes];
      hn::StoreU(low_bytes(v), lane_bytes, all);
      for (int64_t i = 0; i < lanes - 1; ++i) {
        if (i < count_) target[i] = all[i];
      }
    }
#endif
  }

  HWY_INLINE Vec keep(Vec v, Vec others) const { return hn::IfThenElse(mask_, v, others); }

 private:
#if HWY_ARCH_ARM
  static HWY_INLINE void store_some(Vec v, float* target, int64_t count) {
    if (count > 0) vst1q_lane_f32(target, v.raw, 0);
    if (count > 1) vst1q_lane_f32(target + 1, v.raw, 1);
    if (count > 2) vst1q_lane_f32(target + 2, v.raw, 2);
  }
#else
  static HWY_NOINLINE void store_some(Vec v, float* target, int64_t count) {
    float all[lanes];
    hn::StoreU(v, floats, all);
    for (int64_t i = 0; i < lanes - 1; ++i) {
      if (i < count) target[i] = all[i];
    }
  }
#endif

  hn::Mask<Floats> mask_;
  int64_t count_;
};

/// Stands in for a `Part` that is known to be the whole vector.
struct Whole {
  static HWY_INLINE Vec load(const float* source) { return hn::LoadU(floats, source); }
  static HWY_INLINE void store(Vec v, float* target) { hn::StoreU(v, floats, target); }
  static HWY_INLINE IntVec load_bytes(const uint8_t* source) {
    return hn::PromoteTo(ints, hn::LoadU(lane_bytes, source));
  }
  static HWY_INLINE void store_bytes(IntVec v, uint8_t* target) {
    hn::StoreU(low_bytes(v), lane_bytes, target);
  }
  static HWY_INLINE Vec keep(Vec v, Vec /*others*/) { return v; }
};

/// Calls `body(offset, part)` for each vector of `count` floats.
template <class Body>
HWY_INLINE void for_each_vector(int64_t count, const Body& body) {
  int64_t offset = 0;
  for (; offset + lanes <= count; offset += lanes) body(offset, Whole());
  if (offset < count) body(offset, Part(count - offset));
}

// These pass a NaN in `x` on. Min and Max give their second operand if either is NaN on x86, but
// the other operand on Arm.
#if HWY_ARCH_ARM
HWY_INLINE Vec at_least(Vec x, Vec bound) { return Vec{vmaxq_f32(x.raw, bound.raw)}; }
HWY_INLINE Vec at_most(Vec x, Vec bound) { return Vec{vminq_f32(x.raw, bound.raw)}; }
#else
HWY_INLINE Vec at_least(Vec x, Vec bound) { return hn::Max(bound, x); }
HWY_INLINE Vec at_most(Vec x, Vec bound) { return hn::Min(bound, x); }
#endif

/// sum += a * b, with all three in registers and the sum staying in its own. Left to itself in a
/// loop that is short of registers, GCC shuffles and spills them.
HWY_INLINE void accumulate(Vec& sum, Vec a, Vec b) {
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2
  asm("vfmadd231ps %2, %1, %0" : "+v"(sum.raw) : "v"(a.raw), "v"(b.raw));
#else
  sum = hn::MulAdd(a, b, sum);
#endif
}

HWY_INLINE IntVec splat_word(const void* source) {
  int32_t word = 0;
  std::memcpy(&word, source, sizeof word);
  return hn::Set(ints, word);
}

/// Whether there are kernels for the CPUs that multiply bytes.
inline constexpr bool may_multiply_bytes = HWY_ARCH_ARM || lanes >= 8;

/// Adds the products of the units in each lane to its sum: two int16 by two int16, or four bytes
/// of `a`, signed on Arm only, by four int8 of `b`. Bytes need `Target::has_byte_dots`, and so does
/// anything with AVX-512.
template <int unit_bytes>
HWY_INLINE void accumulate_dots(IntVec& sum, IntVec a, IntVec b) {
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3
  if constexpr (unit_bytes == 1) {
    asm("vpdpbusd %2, %1, %0" : "+v"(sum.raw) : "v"(a.raw), "v"(b.raw));
  } else {
    asm("vpdpwssd %2, %1, %0" : "+v"(sum.raw) : "v"(a.raw), "v"(b.raw));
  }
#elif HWY_ARCH_X86 && HWY_TARGET == HWY_AVX2
  if constexpr (unit_bytes == 1) {
    asm("%{vex%} vpdpbusd %2, %1, %0" : "+x"(sum.raw) : "x"(a.raw), "x"(b.raw));
  } else {
    __m256i products;
    asm("vpmaddwd %3, %2, %1\n vpaddd %1, %0, %0"
        : "+x"(sum.raw), "=&x"(products)
        : "x"(a.raw), "x"(b.raw));
  }
#elif HWY_ARCH_X86
  sum += IntVec{_mm_madd_epi16(a.raw, b.raw)};
#else
  static_assert(unit_bytes == 1, "see DotSum");
  asm(FOVEAL_SDOT "%0.4s, %1.16b, %2.16b" : "+w"(sum.raw) : "w"(a.raw), "w"(b.raw));
#endif
}

/// Keeps GCC from carrying a second copy of a sum through the loop that made it.
HWY_INLINE void settle([[maybe_unused]] IntVec& sum) {
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2
  asm volatile("" : "+v"(sum.raw));
#endif
}

/// x * 2^floor(n).
HWY_INLINE Vec times_power_of_two(Vec x, Vec n) {
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3
  return Vec{_mm512_scalef_ps(x.raw, n.raw)};
#else
  // In two steps, so that the result can overflow or be denormal.
  const auto whole = hn::ConvertTo(ints, hn::Floor(hn::Min(hn::Max(n, splat(-250)), splat(250))));
  const auto half = hn::ShiftRight<1>(whole);
  const auto bias = hn::Set(ints, 127);
  return x * hn::BitCast(floats, hn::ShiftLeft<23>(half + bias)) *
         hn::BitCast(floats, hn::ShiftLeft<23>(whole - half + bias));
#endif
}

/// x - floor(x); zero for an infinity.
HWY_INLINE Vec fraction_of(Vec x) {
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3
  return Vec{_mm512_maskz_reduce_ps(0xffff, x.raw, _MM_FROUND_TO_NEG_INF | _MM_FROUND_NO_EXC)};
#else
  return hn::IfThenZeroElse(x == hn::Floor(x), x - hn::Floor(x));
#endif
}

/// The last lane of `before`, then all but the last of `x`.
HWY_INLINE Vec previous_lanes(Vec before, Vec x) {
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3
  return Vec{_mm512_castsi512_ps(_mm512_maskz_alignr_epi32(0xffff, _mm512_castps_si512(x.raw),
                                                           _mm512_castps_si512(before.raw), 15))};
#else
  float both[2 * lanes];
  store(before, both);
  store(x, both + lanes);
  return load(both + lanes - 1);
#endif
}

/// Each lane becomes lane `member` of its group of `size` lanes, a power of two.
HWY_INLINE Vec member_of_groups(Vec x, int64_t size, int64_t member) {
  const auto firsts = hn::And(hn::Iota(ints, 0), hn::Set(ints, -size));
  return hn::TableLookupLanes(x, hn::IndicesFromVec(floats, firsts + hn::Set(ints, member)));
}

/// The sum of each two neighbouring lanes, first of `low` and then of `high`.
HWY_INLINE Vec sums_of_neighbours(Vec low, Vec high) {
#if HWY_ARCH_ARM
  return Vec{vpaddq_f32(low.raw, high.raw)};
#else
  return hn::ConcatEven(floats, high, low) + hn::ConcatOdd(floats, high, low);
#endif
}

/// Lanes 0 to 3 are the sums of the lanes of the four vectors.
HWY_INLINE Vec sums_of(const Vec (&x)[4]) {
  Vec sums = sums_of_neighbours(sums_of_neighbours(x[0], x[1]), sums_of_neighbours(x[2], x[3]));
  for (int64_t left = lanes / 4; left > 1; left /= 2) sums = sums_of_neighbours(sums, sums);
  return sums;
}

/// Asks for a cache line ahead of use. The address need not be valid.
HWY_INLINE void prefetch_to_l2(uintptr_t address) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  __builtin_prefetch(reinterpret_cast<const void*>(address), 0, 2);
}

}  // namespace foveal::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
