// Brings the left-hand side of a paired product to the size of the balanced right-hand side.

#if defined(FOVEAL_SCALE_LEFT_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef FOVEAL_SCALE_LEFT_INL_H
#undef FOVEAL_SCALE_LEFT_INL_H
#else
#define FOVEAL_SCALE_LEFT_INL_H
#endif

#include <array>

#include "backends/cpu/kernels/multiply.h"
#include "backends/cpu/kernels/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace foveal::cpu::HWY_NAMESPACE {

/// Rows are scaled a few at a time, so that their sums do not wait for each other.
constexpr int scaled_together = 4;

/// Copies rows to `targets`, in the scale of the weights' rows. Gives their sums of squares.
HWY_INLINE Vec copy_scaled(const Rows& left, const float* const (&rows)[scaled_together],
                           const float* scales, float* const (&targets)[scaled_together]) {
  Vec squares[scaled_together];
  set_to_zero(squares);
  int64_t done = 0;
  for (const int64_t offset : left.run_offsets) {
    for_each_vector(left.run_length, [&](int64_t at, auto part) HWY_ATTR {
      const Vec scale = part.load(scales + done + at);
      FOVEAL_UNROLL
      for (int i = 0; i < scaled_together; ++i) {
        const Vec x = part.load(rows[i] + offset + at) * scale;
        squares[i] = hn::MulAdd(x, x, squares[i]);
        store(x, targets[i] + done + at);
      }
    });
    done += left.run_length;
  }
  return sums_of(squares);
}

/// Multiplies each row by its factor. Gives the sums of the products of their pairs.
HWY_INLINE Vec scale_and_pair(float* const (&rows)[scaled_together], int64_t depth,
                              const float* factors) {
  static constexpr auto pair_ends = [] {
    std::array<float, lanes + 2> ones{};
    for (size_t k = 1; k < ones.size(); k += 3) ones[k] = 1;
    return ones;
  }();
  const int64_t paired = depth / 3 * 3;
  Vec terms[scaled_together];
  set_to_zero(terms);
  Vec before[scaled_together];
  set_to_zero(before);
  for (int64_t k = 0, phase = 0; k < depth;
       k += lanes, phase += phase + lanes % 3 < 3 ? lanes % 3 : lanes % 3 - 3) {
    const auto ends_pair = hn::And(load(&pair_ends[phase]) > zero(),
                                   hn::FirstN(floats, std::clamp<int64_t>(paired - k, 0, lanes)));
    FOVEAL_UNROLL
    for (int i = 0; i < scaled_together; ++i) {
      const Vec x = load(rows[i] + k) * splat(factors[i]);
      store(x, rows[i] + k);
      terms[i] = hn::IfThenElse(ends_pair, hn::MulAdd(x, previous_lanes(before[i], x), terms[i]),
                                terms[i]);
      before[i] = x;
    }
  }
  return sums_of(terms);
}

/// Copies `count` rows, rounded up to a whole group, to `target`, where they lie `stride` apart,
/// and finds their `terms` and `scales`, which have room for a vector more. False if one is not
/// finite.
HWY_INLINE bool scale_left(const Product& product, const float* const* sources, int64_t count,
                           float* target, int64_t stride, float* terms, float* scales) {
  const int64_t depth = product.format.depth;
  const Vec per_element = splat(1 / static_cast<float>(depth));
  const Part together(scaled_together);
  bool all_moderate = true;
  // The copies run a group ahead, so that the second pass never waits for the sums of the first.
  for (int64_t first = 0; first < count + scaled_together; first += scaled_together) {
    float* targets[scaled_together];
    if (first < count) {
      const float* rows[scaled_together];
      for (int i = 0; i < scaled_together; ++i) {
        rows[i] = sources[std::min(first + i, count - 1)];
        targets[i] = target + (first + i) * stride;
      }
      const float* depth_scales = product.right + MatrixFormat::depth_scales();
      const Vec mean_square =
          together.keep(copy_scaled(product.left, rows, depth_scales, targets), zero()) *
          per_element;
      const auto is_moderate = mean_square < splat(1e30F);
      all_moderate &= hn::AllTrue(floats, is_moderate);
      // Halving the exponent gives a power of two near the root. A row of zeros gives exact zeros.
      const auto exponent =
          hn::ShiftRight<23>(hn::BitCast(ints, hn::IfThenElse(is_moderate, mean_square, splat(1))));
      const auto half = hn::ShiftRight<1>(exponent + hn::Set(ints, 128));
      store(hn::IfThenZeroElse(mean_square == zero(), hn::BitCast(floats, hn::ShiftLeft<23>(half))),
            scales + first);
      // Until the second pass, the terms hold the factors.
      store(hn::BitCast(floats, hn::ShiftLeft<23>(hn::Set(ints, 254) - half)), terms + first);
    }
    if (const int64_t earlier = first - scaled_together; earlier >= 0) {
      for (int i = 0; i < scaled_together; ++i) targets[i] = target + (earlier + i) * stride;
      together.store(scale_and_pair(targets, depth, terms + earlier), terms + earlier);
    }
  }
  return all_moderate;
}

}  // namespace foveal::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
