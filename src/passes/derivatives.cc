#include "passes/derivatives.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>

#include "ops/arithmetic.h"

namespace foveal {
namespace {

using Fn = ScalarFn;

/// y = fn(x), or y = fn(x, b).
struct At {
  Value x;
  Value b;
  Value y;
};

struct Entry {
  Fn fn;
  Value (*by_x)(const At&);
  Value (*by_b)(const At&) = nullptr;
};

Value one(const At& at) { return scalar_like(at.y, 1); }
Value minus_one(const At& at) { return scalar_like(at.y, -1); }
Value square(Value x) { return x * x; }
/// Without the cancellation of 1 - x * x.
Value one_minus_square(Value x) { return (1 - x) * (1 + x); }

/// 1 where `high` is above `low`, 0 where it is below, and a half where they are equal.
Value step(Value high, Value low) {
  return (cast(high > low, high.dtype()) + cast(high >= low, high.dtype())) * 0.5;
}
Value x_is_larger(const At& at) { return step(at.x, at.b); }
Value b_is_larger(const At& at) { return step(at.b, at.x); }

Value of_silu(const At& at) { return ops::sigmoid(at.x) + at.y * ops::sigmoid(-at.x); }

Value of_gelu(const At& at) {
  using std::numbers::inv_sqrtpi, std::numbers::sqrt2;
  const Value below = (pointwise(Fn::erf, at.x / sqrt2) + 1) * 0.5;
  return below + at.x * ops::exp(square(at.x) * -0.5) * (inv_sqrtpi / sqrt2);
}

Value of_hard_swish(const At& at) {
  const Value is_on_ramp = step(scalar_like(at.x, 3), ops::abs(at.x));
  return ops::clip(at.x / 6 + 0.5, 0, 1) + is_on_ramp * at.x / 6;
}

constexpr auto table = std::to_array<Entry>({
    {Fn::neg, minus_one},
    {Fn::abs, [](const At& at) { return pointwise(Fn::sign, at.x); }},
    {Fn::sqrt, [](const At& at) { return 0.5 / at.y; }},
    {Fn::exp, [](const At& at) { return at.y; }},
    {Fn::expm1, [](const At& at) { return ops::exp(at.x); }},
    {Fn::log, [](const At& at) { return 1 / at.x; }},
    {Fn::log1p, [](const At& at) { return 1 / (1 + at.x); }},
    {Fn::sin, [](const At& at) { return pointwise(Fn::cos, at.x); }},
    {Fn::cos, [](const At& at) { return -pointwise(Fn::sin, at.x); }},
    {Fn::tan, [](const At& at) { return 1 + square(at.y); }},
    {Fn::asin, [](const At& at) { return 1 / ops::sqrt(one_minus_square(at.x)); }},
    {Fn::acos, [](const At& at) { return -1 / ops::sqrt(one_minus_square(at.x)); }},
    {Fn::atan, [](const At& at) { return 1 / (1 + square(at.x)); }},
    {Fn::sinh, [](const At& at) { return pointwise(Fn::cosh, at.x); }},
    {Fn::cosh, [](const At& at) { return pointwise(Fn::sinh, at.x); }},
    {Fn::tanh, [](const At& at) { return one_minus_square(at.y); }},
    {Fn::asinh, [](const At& at) { return 1 / pointwise(Fn::cosh, at.y); }},
    {Fn::acosh, [](const At& at) { return 1 / pointwise(Fn::sinh, at.y); }},
    {Fn::atanh, [](const At& at) { return 1 / one_minus_square(at.x); }},
    {Fn::erf, [](const At& at) { return 2 * std::numbers::inv_sqrtpi * ops::exp(-square(at.x)); }},
    {Fn::sigmoid, [](const At& at) { return at.y * (1 - at.y); }},
    {Fn::silu, of_silu},
    {Fn::gelu, of_gelu},
    {Fn::hard_swish, of_hard_swish},
    {Fn::add, one, one},
    {Fn::sub, one, minus_one},
    {Fn::mul, [](const At& at) { return at.b; }, [](const At& at) { return at.x; }},
    {Fn::div, [](const At& at) { return 1 / at.b; }, [](const At& at) { return -at.y / at.b; }},
    {Fn::rem, one, [](const At& at) { return ops::round((at.y - at.x) / at.b); }},
    {Fn::pow, [](const At& at) { return chain(at.b, pointwise(Fn::pow, at.x, at.b - 1)); },
     [](const At& at) { return chain(at.y, ops::log(at.x)); }},
    {Fn::min, b_is_larger, x_is_larger},
    {Fn::max, x_is_larger, b_is_larger},
});

}  // namespace

bool is_stepwise(ScalarFn fn) {
  return info(fn).gives_boolean || fn == Fn::sign || fn == Fn::floor || fn == Fn::ceil ||
         fn == Fn::round;
}

Value derivative(Value result, int operand) {
  const auto* entry = std::ranges::find(table, result->as<prim::Pointwise>()->fn, &Entry::fn);
  if (entry == table.end()) return {};
  const At at{result.operand(0), entry->by_b != nullptr ? result.operand(1) : Value(), result};
  return (operand == 0 ? entry->by_x : entry->by_b)(at);
}

Value chain(Value a, Value b) {
  if (b.literal() == 1 && b.rank() == 0) return a;
  const Value product = a * b;
  if (std::isnormal(a.literal().value_or(0)) || std::isnormal(b.literal().value_or(0)))
    return product;
  // Only a NaN is replaced, since the product's own derivative is needed at zero too.
  const Value of_zero = ops::where(ops::equal(a, 0) | ops::equal(b, 0), 0, product);
  return select(ops::equal(product, product), product, of_zero);
}

}  // namespace foveal
