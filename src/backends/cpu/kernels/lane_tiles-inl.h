// The innermost loop of products on NEON, whose multiplications can take one lane of a vector as a
// factor. One load from a row on the left then serves four steps, of a 32-bit word each.

#if defined(FOVEAL_LANE_TILES_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef FOVEAL_LANE_TILES_INL_H
#undef FOVEAL_LANE_TILES_INL_H
#else
#define FOVEAL_LANE_TILES_INL_H
#endif

#include "backends/cpu/kernels/simd-inl.h"

#if HWY_ARCH_ARM
HWY_BEFORE_NAMESPACE();
namespace foveal::cpu::HWY_NAMESPACE {

/// Adds `right` times word `lane` of each row to column `j` of the sums. A word is a float, four
/// signed bytes or two int16; of those, `right` has all the first halves and then the second ones.
///
/// The order is fixed, since the compiler's puts the terms of one sum side by side, and small cores
/// then wait for each.
template <int unit_bytes, int lane, int j, class Sum, int height, int width>
HWY_INLINE void add_lane(const Sum (&left)[height], Sum right, Sum (&sums)[height][width]) {
#define FOVEAL_EACH_ROW(instruction, left_register, index)     \
  FOVEAL_UNROLL for (int i = 0; i < height; ++i) asm volatile( \
      instruction : "+w"(sums[i][j].raw) : "w"(right.raw), left_register(left[i].raw), "n"(index))
  if constexpr (unit_bytes == 4) {
    FOVEAL_EACH_ROW("fmla %0.4s, %1.4s, %2.s[%3]", "w", lane);
  } else if constexpr (unit_bytes == 2) {
    FOVEAL_EACH_ROW("smlal %0.4s, %1.4h, %2.h[%3]", "x", 2 * lane);
    FOVEAL_EACH_ROW("smlal2 %0.4s, %1.8h, %2.h[%3]", "x", 2 * lane + 1);
  } else {
    FOVEAL_EACH_ROW(FOVEAL_SDOT "%0.4s, %1.16b, %2.4b[%3]", "w", lane);
  }
#undef FOVEAL_EACH_ROW
}

/// Takes the first `steps` lanes of `left`, from vector `index` of the weights on, which is
/// `right`. Each next one is loaded while this one is used.
template <int unit_bytes, int steps, int index = 0, class Word, class Sum, int height, int width>
HWY_INLINE void add_lanes(const Sum (&left)[height], Sum right, const Word* weights,
                          Sum (&sums)[height][width]) {
  constexpr bool is_last = index + 1 == steps * width;
  const Sum next = is_last ? right : hn::LoadU(hn::DFromV<Sum>(), weights + (index + 1) * lanes);
  add_lane<unit_bytes, index / width, index % width>(left, right, sums);
  if constexpr (!is_last) add_lanes<unit_bytes, steps, index + 1>(left, next, weights, sums);
}

/// Adds the products of elements `k` to `end` of the rows, and moves `weights` past their share.
template <int unit_bytes, class Element, class Word, class Sum, int height, int width>
HWY_INLINE void add_run_by_lanes(const Element* const (&rows)[height], int64_t k, int64_t end,
                                 const Word*& weights, Sum (&sums)[height][width],
                                 uintptr_t& prefetch, int64_t prefetch_step) {
  constexpr hn::DFromV<Sum> words;
  constexpr hn::Repartition<uint8_t, Floats> bytes;
  constexpr int64_t word = sizeof(Word) / sizeof(Element);
  Sum left[height];
  for (; k + lanes * word <= end; k += lanes * word, weights += lanes * width * lanes) {
    const Sum right = hn::LoadU(words, weights);
    FOVEAL_UNROLL
    for (int i = 0; i < height; ++i)
      left[i] = hn::BitCast(words, hn::LoadU(bytes, reinterpret_cast<const uint8_t*>(rows[i] + k)));
    prefetch_to_l2(prefetch += lanes * prefetch_step);
    add_lanes<unit_bytes, lanes>(left, right, weights, sums);
  }
  for (; k != end; k += word, weights += width * lanes) {
    FOVEAL_UNROLL
    for (int i = 0; i < height; ++i) left[i] = hn::BitCast(words, splat_word(rows[i] + k));
    add_lanes<unit_bytes, 1>(left, hn::LoadU(words, weights), weights, sums);
  }
}

}  // namespace foveal::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
#endif

#endif
