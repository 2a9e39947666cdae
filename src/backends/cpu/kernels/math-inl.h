// Vector versions of the scalar functions, good to a few parts in ten million. The polynomials
// are minimax fits on the stated ranges, highest power first.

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

/// For x of magnitude under 170.
HWY_INLINE Vec exp_in_range(Vec x) {
  // Adding this leaves no bits for a fraction, and so rounds to a whole number.
  const Vec rounder = splat(0x1.8p23F);
  const Vec n = hn::MulAdd(x, splat(std::numbers::log2e_v<float>), rounder) - rounder;
  // ln 2 in two parts, the first short enough for its product with n to be exact.
  constexpr float ln2_high = 0x1.62e4p-1F;
  constexpr auto ln2_low = static_cast<float>(std::numbers::ln2 - ln2_high);
  const Vec r = hn::NegMulAdd(n, splat(ln2_low), hn::NegMulAdd(n, splat(ln2_high), x));
  // e^r for |r| <= ln 2 / 2.
  return times_power_of_two(
      polynomial(r, 0.00829029318F, 0.0418981389F, 0.166676378F, 0.49999148F, 0.999999706F, 1.0F),
      n);
}

/// Beyond this, e^x is zero or infinite.
inline constexpr float exp_limit = 110;

HWY_INLINE Vec exp_of_negative(Vec x) { return exp_in_range(at_least(x, splat(-exp_limit))); }
HWY_INLINE Vec exp(Vec x) { return exp_of_negative(at_most(x, splat(exp_limit))); }

HWY_INLINE Vec sigmoid(Vec x) { return splat(1) / (splat(1) + exp(hn::Neg(x))); }
HWY_INLINE Vec silu(Vec x) { return x / (splat(1) + exp(hn::Neg(x))); }

HWY_INLINE Vec hard_swish(Vec x) {
  return x * hn::Min(hn::Max(hn::MulAdd(x, splat(1.0F / 6), splat(0.5F)), zero()), splat(1));
}

HWY_INLINE Vec tanh(Vec x) {
  const Vec size = hn::Abs(x);
  const Vec small = size * polynomial(x * x, -0.00627415142F, 0.0210716209F, -0.0538522969F,
                                      0.13332586F, -0.333333176F, 1.0F);
  const Vec power = exp_of_negative(size * splat(-2));
  const Vec large = (splat(1) - power) / (splat(1) + power);
  return hn::CopySignToAbs(hn::IfThenElse(size < splat(0.55F), small, large), x);
}

/// 1 - erf(x) for x >= 0. The fit ends at 4.2, where the result is 3e-9, and falls on from there.
HWY_INLINE Vec erfc_of_positive(Vec x) {
  return exp_of_negative(x * polynomial(x, -1.63504854e-05F, 0.000189472097F, -0.000666305247F,
                                        -0.00109398679F, 0.0200290669F, -0.103100981F,
                                        -0.636564416F, -1.12838221F));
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
