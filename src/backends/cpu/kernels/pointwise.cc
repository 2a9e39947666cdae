#include "backends/cpu/kernels/pointwise.h"

#include <array>

#include "backends/cpu/kernels/integers.h"
#include "core/convert.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/kernels/pointwise.cc"
#include <hwy/foreach_target.h>

// Must come after foreach_target.h.
#include <hwy/contrib/math/math-inl.h>

#include "backends/cpu/kernels/math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace foveal::cpu::HWY_NAMESPACE {
namespace {

const float* operand(const void* const* operands, int index) {
  return static_cast<const float*>(operands[index]);
}

template <Vec (*function)(Vec)>
void unary(const void* const* operands, void* result, int64_t count) {
  const float* x = operand(operands, 0);
  for_each_vector(count, [&](int64_t at, auto part) HWY_ATTR {
    part.store(function(part.load(x + at)), static_cast<float*>(result) + at);
  });
}

template <Vec (*function)(Vec, Vec)>
void binary(const void* const* operands, void* result, int64_t count) {
  const float* a = operand(operands, 0);
  const float* b = operand(operands, 1);
  for_each_vector(count, [&](int64_t at, auto part) HWY_ATTR {
    part.store(function(part.load(a + at), part.load(b + at)), static_cast<float*>(result) + at);
  });
}

/// For a function whose vector form holds only from `low` to `high`.
template <ScalarFn fn, Vec (*function)(Vec), float low, float high>
void unary_within(const void* const* operands, void* result, int64_t count) {
  static const ScalarLoop plain = scalar_loop(fn, DType::f32);
  for_each_vector(count, [&](int64_t at, auto part) HWY_ATTR {
    const void* source = operand(operands, 0) + at;
    float* target = static_cast<float*>(result) + at;
    const Vec x = part.keep(part.load(static_cast<const float*>(source)), splat(high));
    if (hn::AllTrue(floats, hn::And(x >= splat(low), x <= splat(high)))) {
      part.store(function(x), target);
    } else {
      plain(&source, target, std::min(lanes, count - at));
    }
  });
}

void power(const void* const* operands, void* result, int64_t count) {
  static const ScalarLoop plain = scalar_loop(ScalarFn::pow, DType::f32);
  for_each_vector(count, [&](int64_t at, auto part) HWY_ATTR {
    const Vec base = part.keep(part.load(operand(operands, 0) + at), splat(1));
    const Vec exponent = part.load(operand(operands, 1) + at) * hn::Log(floats, base);
    float* target = static_cast<float*>(result) + at;
    // The logarithm's rounding error grows with the exponent.
    const auto is_accurate =
        hn::And(hn::Abs(exponent) < splat(8), hn::And(base > splat(1e-30F), base < splat(1e30F)));
    if (hn::AllTrue(floats, is_accurate)) {
      part.store(exp(exponent), target);
    } else {
      plain(std::array<const void*, 2>{operand(operands, 0) + at, operand(operands, 1) + at}.data(),
            target, std::min(lanes, count - at));
    }
  });
}

/// Runs `body(offset)` on whole vectors, for loops with elements of several sizes. The last vector
/// overlaps the one before. False if there are too few elements for that.
template <class Body>
HWY_INLINE bool for_whole_vectors(int64_t count, const Body& body) {
  if (count < lanes) return false;
  for (int64_t at = 0; at < count; at += lanes) body(std::min(at, count - lanes));
  return true;
}

constexpr hn::Rebind<uint8_t, Floats> bytes;

template <ScalarFn fn>
void compare(const void* const* operands, void* result, int64_t count) {
  const bool done = for_whole_vectors(count, [&](int64_t at) HWY_ATTR {
    const Vec a = load(operand(operands, 0) + at);
    const Vec b = load(operand(operands, 1) + at);
    auto holds = a == b;
    if constexpr (fn != ScalarFn::equal) holds = fn == ScalarFn::less ? a < b : a <= b;
    const auto ones = hn::IfThenElseZero(hn::RebindMask(ints, holds), hn::Set(ints, 1));
    hn::StoreU(hn::DemoteTo(bytes, ones), bytes, static_cast<uint8_t*>(result) + at);
  });
  if (!done) scalar_loop(fn, DType::f32)(operands, result, count);
}

void select(const void* const* operands, void* result, int64_t count) {
  const bool done = for_whole_vectors(count, [&](int64_t at) HWY_ATTR {
    const auto flags =
        hn::PromoteTo(ints, hn::LoadU(bytes, static_cast<const uint8_t*>(operands[0]) + at));
    store(hn::IfThenElse(hn::RebindMask(floats, flags == hn::Zero(ints)),
                         load(operand(operands, 2) + at), load(operand(operands, 1) + at)),
          static_cast<float*>(result) + at);
  });
  if (!done) scalar_loop(ScalarFn::select, DType::f32)(operands, result, count);
}

/// Exact while the quotient is small, since the fused product does not round.
void remainder(const void* const* operands, void* result, int64_t count) {
  static const ScalarLoop plain = scalar_loop(ScalarFn::rem, DType::f32);
  for_each_vector(count, [&](int64_t at, auto part) HWY_ATTR {
    const float* a = operand(operands, 0) + at;
    const float* b = operand(operands, 1) + at;
    float* target = static_cast<float*>(result) + at;
    const Vec dividend = part.load(a);
    const Vec divisor = part.keep(hn::Abs(part.load(b)), splat(1));
    const Vec quotient = hn::Floor(hn::Abs(dividend) / divisor);
    if (hn::AllTrue(floats, hn::And(quotient < splat(0x1p22F), hn::IsFinite(divisor)))) {
      const Vec rest = hn::NegMulAdd(quotient, divisor, hn::Abs(dividend));
      part.store(hn::CopySign(hn::IfThenElse(rest < zero(), rest + divisor, rest), dividend),
                 target);
    } else {
      plain(std::array<const void*, 2>{a, b}.data(), target, std::min(lanes, count - at));
    }
  });
}

HWY_INLINE Vec neg(Vec x) { return hn::Neg(x); }
HWY_INLINE Vec abs(Vec x) { return hn::Abs(x); }
HWY_INLINE Vec sign(Vec x) {
  return hn::IfThenElse(hn::Abs(x) > zero(), hn::CopySignToAbs(splat(1), x), x);
}
HWY_INLINE Vec floor(Vec x) { return hn::Floor(x); }
HWY_INLINE Vec ceil(Vec x) { return hn::Ceil(x); }
HWY_INLINE Vec round(Vec x) { return hn::Round(x); }
HWY_INLINE Vec sqrt(Vec x) { return hn::Sqrt(x); }
HWY_INLINE Vec log(Vec x) { return hn::Log(floats, x); }
HWY_INLINE Vec log1p(Vec x) { return hn::Log1p(floats, x); }
HWY_INLINE Vec expm1(Vec x) { return hn::Expm1(floats, x); }
HWY_INLINE Vec sin(Vec x) { return hn::Sin(floats, x); }
HWY_INLINE Vec cos(Vec x) { return hn::Cos(floats, x); }
/// For up to 2^15 quarter turns, whose products with the first four parts of pi / 2 are exact.
HWY_INLINE Vec tan(Vec x) {
  const IntVec quarters = hn::NearestInt(x * splat(2 * std::numbers::inv_pi_v<float>));
  Vec rest = x;
  FOVEAL_UNROLL
  for (const float part : {0x1.92p0F, 0x1.fbp-12F, 0x1.51p-22F, 0x1.0bp-34F, 6.22337217e-14F})
    rest = hn::NegMulAdd(hn::ConvertTo(floats, quarters), splat(part), rest);
  // A minimax fit on [-pi / 4, pi / 4].
  const Vec near = rest * polynomial(rest * rest, 0.00946317054F, 0.00299035897F, 0.0245097019F,
                                     0.0533893481F, 0.133390591F, 0.333331466F, 1.0F);
  const auto is_odd = hn::RebindMask(floats, hn::TestBit(quarters, hn::Set(ints, 1)));
  return hn::IfThenElse(is_odd, splat(-1) / near, near);
}
HWY_INLINE Vec atan(Vec x) { return hn::Atan(floats, x); }
HWY_INLINE Vec add(Vec a, Vec b) { return a + b; }
HWY_INLINE Vec sub(Vec a, Vec b) { return a - b; }
HWY_INLINE Vec mul(Vec a, Vec b) { return a * b; }
HWY_INLINE Vec div(Vec a, Vec b) { return a / b; }

ScalarLoop float_loop(ScalarFn fn) {
  using Fn = ScalarFn;
  constexpr float huge = 1e30F;
  constexpr float many_turns = 30000;
  switch (fn) {
    case Fn::neg: return unary<neg>;
    case Fn::abs: return unary<abs>;
    case Fn::sign: return unary<sign>;
    case Fn::floor: return unary<floor>;
    case Fn::ceil: return unary<ceil>;
    case Fn::round: return unary<round>;
    case Fn::sqrt: return unary<sqrt>;
    case Fn::exp: return unary<exp>;
    case Fn::tanh: return unary<tanh>;
    case Fn::erf: return unary<erf>;
    case Fn::sigmoid: return unary<sigmoid>;
    case Fn::silu: return unary<silu>;
    case Fn::gelu: return unary<gelu>;
    case Fn::hard_swish: return unary<hard_swish>;
    case Fn::log: return unary_within<Fn::log, log, 1 / huge, huge>;
    case Fn::log1p: return unary_within<Fn::log1p, log1p, 0.0F, huge>;
    case Fn::expm1: return unary_within<Fn::expm1, expm1, -80.0F, 80.0F>;
    case Fn::sin: return unary_within<Fn::sin, sin, -many_turns, many_turns>;
    case Fn::cos: return unary_within<Fn::cos, cos, -many_turns, many_turns>;
    case Fn::tan: return unary_within<Fn::tan, tan, -many_turns, many_turns>;
    case Fn::atan: return unary_within<Fn::atan, atan, -huge, huge>;
    case Fn::add: return binary<add>;
    case Fn::sub: return binary<sub>;
    case Fn::mul: return binary<mul>;
    case Fn::div: return binary<div>;
    case Fn::rem: return HWY_NATIVE_FMA ? remainder : nullptr;
    case Fn::pow: return power;
    case Fn::min: return binary<minimum>;
    case Fn::max: return binary<maximum>;
    case Fn::equal: return compare<Fn::equal>;
    case Fn::less: return compare<Fn::less>;
    case Fn::less_equal: return compare<Fn::less_equal>;
    case Fn::select: return select;
    default: return nullptr;
  }
}

template <class From, class To>
void cast(const void* const* operands, void* result, int64_t count) {
  const hn::Rebind<From, Floats> from;
  const hn::Rebind<To, Floats> to;
  const auto convert_vector = [&](const From* source, To* target) HWY_ATTR {
    if constexpr (sizeof(From) < sizeof(To)) {
      hn::StoreU(hn::PromoteTo(to, hn::LoadU(from, source)), to, target);
    } else {
      hn::StoreU(hn::DemoteTo(to, hn::LoadU(from, source)), to, target);
    }
  };
  const auto* source = static_cast<const From*>(operands[0]);
  auto* target = static_cast<To*>(result);
  if (for_whole_vectors(count,
                        [&](int64_t at) HWY_ATTR { convert_vector(source + at, target + at); }))
    return;
  std::array<From, lanes> padded{};
  std::array<To, lanes> converted{};
  std::copy_n(source, count, padded.data());
  convert_vector(padded.data(), converted.data());
  std::copy_n(converted.data(), count, target);
}

/// As `convert` does it, which is left what is out of range.
void truncate(const void* const* operands, void* result, int64_t count) {
  for_each_vector(count, [&](int64_t at, auto part) HWY_ATTR {
    const Vec x = part.load(operand(operands, 0) + at);
    float* target = static_cast<float*>(result) + at;
    if (hn::AllTrue(floats, hn::Abs(x) < splat(0x1p31F))) {
      part.store(hn::BitCast(floats, hn::ConvertTo(ints, x)), target);
    } else {
      convert(DType::f32, operand(operands, 0) + at, DType::i32, target,
              std::min(lanes, count - at));
    }
  });
}

HWY_INLINE Vec from_integers(Vec bits) { return hn::ConvertTo(floats, hn::BitCast(ints, bits)); }

template <class Byte>
void widen_bytes(const void* const* operands, void* result, int64_t count) {
  const bool done = for_whole_vectors(count, [&](int64_t at) HWY_ATTR {
    const auto narrow =
        hn::LoadU(hn::Rebind<Byte, Floats>(), static_cast<const Byte*>(operands[0]) + at);
    store(hn::ConvertTo(floats, hn::PromoteTo(ints, narrow)), static_cast<float*>(result) + at);
  });
  if (!done) convert(dtype_of<Byte>, operands[0], DType::f32, result, count);
}

/// Wrapping gives the same bits for either sign.
void narrow_to_bytes(const void* const* operands, void* result, int64_t count) {
  auto* target = static_cast<uint8_t*>(result);
  const bool done = for_whole_vectors(count, [&](int64_t at) HWY_ATTR {
    const Vec x = load(operand(operands, 0) + at);
    if (hn::AllTrue(floats, hn::Abs(x) < splat(0x1p31F))) {
      hn::StoreU(hn::DemoteTo(bytes, hn::And(hn::ConvertTo(ints, x), hn::Set(ints, 0xff))), bytes,
                 target + at);
    } else {
      convert(DType::f32, operand(operands, 0) + at, DType::u8, target + at, lanes);
    }
  });
  if (!done) convert(DType::f32, operands[0], DType::u8, result, count);
}

ScalarLoop cast_loop(DType from, DType to) {
  if (from == DType::f32 && to == DType::i32) return truncate;
  if (from == DType::f32 && (to == DType::u8 || to == DType::i8)) return narrow_to_bytes;
  if (from == DType::i32 && to == DType::f32) return unary<from_integers>;
  if (from == DType::u8 && to == DType::f32) return widen_bytes<uint8_t>;
  if (from == DType::i8 && to == DType::f32) return widen_bytes<int8_t>;
  if (from == DType::bf16 && to == DType::f32) return cast<hwy::bfloat16_t, float>;
  if constexpr (has_float16_casts(lanes)) {
    if (from == DType::f16 && to == DType::f32) return cast<hwy::float16_t, float>;
    if (from == DType::f32 && to == DType::f16) return cast<float, hwy::float16_t>;
  }
  return nullptr;
}

}  // namespace
}  // namespace foveal::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace foveal::cpu {

ScalarLoop tuned_loop(ScalarFn fn, DType dtype) {
  const ScalarLoop loop =
      dtype == DType::f32 ? FOVEAL_DISPATCH(float_loop)(fn) : integer_loop(fn, dtype);
  return loop != nullptr ? loop : scalar_loop(fn, dtype);
}

ScalarLoop tuned_cast(DType from, DType to) {
  const ScalarLoop loop = FOVEAL_DISPATCH(cast_loop)(from, to);
  return loop != nullptr ? loop : integer_cast(from, to);
}

}  // namespace foveal::cpu
#endif
