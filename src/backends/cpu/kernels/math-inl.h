// Vector versions of the scalar functions, good to a few parts in ten million of the result or of
// the argument. The polynomials are minimax fits on the stated ranges, highest power first.

#if defined(FOVEAL_MATH_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef FOVEAL_MATH_INL_H
#undef FOVEAL_MATH_INL_H
#else
#define FOVEAL_MATH_INL_H
#endif

#include <numbers>

#include "backends/cpu/kernels/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace foveal::cpu::HWY_NAMESPACE {

template <class... Rest>
HWY_INLINE Vec polynomial(Vec x, float highest, Rest... rest) {
  Vec sum = splat(highest);
  ((sum = hn::MulAdd(sum, x, splat(rest))), ...);
  return sum;
}

HWY_INLINE Vec maximum(Vec a, Vec b) { return hn::IfThenElse(hn::IsNaN(b), b, at_least(a, b)); }
HWY_INLINE Vec minimum(Vec a, Vec b) { return hn::IfThenElse(hn::IsNaN(b), b, at_most(a, b)); }

HWY_INLINE Vec exp2(Vec x) {
  // 2^x on [0, 1].
  return times_power_of_two(polynomial(fraction_of(x), 0.00186715837F, 0.00901697028F,
                                       0.0557999562F, 0.240164438F, 0.693151313F, 1.0F),
                            x);
}

inline constexpr float log2_e = std::numbers::log2e_v<float>;

HWY_INLINE Vec exp(Vec x) {
  // The second factor makes up for the rounding of the exponent, which grows with x.
  constexpr auto log2_e_rest = static_cast<float>(std::numbers::log2e - log2_e);
  const Vec bounded = at_most(at_least(x, splat(-200)), splat(200));
  const Vec exponent = bounded * splat(log2_e);
  const Vec rest =
      hn::MulAdd(bounded, splat(log2_e_rest), hn::MulSub(bounded, splat(log2_e), exponent));
  return exp2(exponent) * hn::MulAdd(rest, splat(std::numbers::ln2_v<float>), splat(1));
}

HWY_INLINE Vec sigmoid(Vec x) { return splat(1) / (splat(1) + exp2(x * splat(-log2_e))); }
HWY_INLINE Vec silu(Vec x) { return x / (splat(1) + exp2(x * splat(-log2_e))); }

HWY_INLINE Vec hard_swish(Vec x) {
  return x * hn::Min(hn::Max(hn::MulAdd(x, splat(1.0F / 6), splat(0.5F)), zero()), splat(1));
}

HWY_INLINE Vec tanh(Vec x) {
  const Vec size = hn::Abs(x);
  const Vec small = size * polynomial(x * x, -0.00627415142F, 0.0210716209F, -0.0538522969F,
                                      0.13332586F, -0.333333176F, 1.0F);
  const Vec power = exp2(size * splat(-2 * log2_e));
  const Vec large = (splat(1) - power) / (splat(1) + power);
  return hn::CopySignToAbs(hn::IfThenElse(size < splat(0.55F), small, large), x);
}

/// 1 - erf(x) for x >= 0. The fit ends at 4.2, where the result is 3e-9, and falls on from there.
HWY_INLINE Vec erfc_of_positive(Vec x) {
  return exp2(x * polynomial(x, -2.35887641e-05F, 0.000273350455F, -0.000961275276F,
                             -0.00157828931F, 0.0288958354F, -0.148743274F, -0.918368327F,
                             -1.62791142F));
}

HWY_INLINE Vec erf(Vec x) {
  const Vec size = hn::Abs(x);
  const Vec small = size * polynomial(x * x, 0.00471796182F, -0.026757172F, 0.112828226F,
                                      -0.376126086F, 1.12837917F);
  return hn::CopySignToAbs(
      hn::IfThenElse(size < splat(0.5F), small, splat(1) - erfc_of_positive(size)), x);
}

HWY_INLINE Vec gelu(Vec x) {
  // Past the bound the tail is zero, which must not meet an infinite x.
  const Vec size = hn::Min(hn::Abs(x), splat(20));
  const Vec tail = erfc_of_positive(size * splat(std::numbers::sqrt2_v<float> / 2));
  return hn::NegMulAdd(size * splat(0.5F), tail, at_least(x, zero()));
}

}  // namespace foveal::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
