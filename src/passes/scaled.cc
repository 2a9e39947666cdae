#include "passes/scaled.h"

#include <algorithm>
#include <cmath>

#include "ir/layout.h"
#include "ops/arithmetic.h"
#include "ops/composites.h"
#include "passes/centred.h"

namespace foveal {
namespace {

using MaybeScaled = std::optional<Scaled>;

/// Sums of this many centred bytes fit int32.
constexpr int64_t most_summed_bytes = 1 << 23;

class ScaledMatcher {
 public:
  explicit ScaledMatcher(Averages averages) : averages_(averages) {}

  MaybeScaled match(Value value) {
    if (value.dtype() != DType::f32 || --budget_ < 0) return {};
    if (const auto* pointwise = value->as<prim::Pointwise>())
      return arithmetic(pointwise->fn, value);
    if (value->operands.empty() || value->as<prim::Bitcast>() != nullptr) return {};
    const bool moves = is_view(value.instruction()) || value->as<prim::Gather>() != nullptr;
    const auto* pool = value->as_composite<ops::Pool>();
    const auto* reduction = value->as<prim::Reduce>();
    const bool pads = value->as<prim::Pad>() != nullptr && value.operand(1).literal() == 0.0;
    if (!moves && !pads && pool == nullptr && reduction == nullptr) return {};

    const MaybeScaled x = match(value.operand(0));
    if (!x) return {};
    if (const auto* order = value->as<prim::Transpose>()) return transposed(*x, order->order);
    if (moves) return moved(*x, value, value->operands.size() > 1 ? value.operand(1) : Value());
    if (!x->is_uniform_bytes()) return {};
    if (pads) return moved(*x, value, zero_byte(*x));
    const ScalarFn fn = pool != nullptr ? pool->fn : reduction->fn;
    if (fn == ScalarFn::max && *x->scale.literal() > 0) return moved(*x, value, {});
    if (fn != ScalarFn::add || x->integers.size() > most_summed_bytes) return {};
    if (pool != nullptr && averages_ == Averages::in_floats) return {};
    return moved({x->steps(), x->scale}, value, {});
  }

 private:
  static Value zero_byte(const Scaled& x) {
    return scalar_like(x.integers, x.zero ? *x.zero.literal() : 0);
  }

  static Scaled transposed(Scaled x, const Dims& order) {
    for (Value* part : {&x.integers, &x.scale, &x.zero, &x.bias}) {
      if (*part && part->rank() > 0) *part = transpose(*part, order);
    }
    return x;
  }

  /// The operation of `value` on the integers, with its second operand if it has one.
  static MaybeScaled moved(Scaled x, Value value, Value second) {
    for (Value* part : {&x.scale, &x.zero, &x.bias}) {
      if (*part && part->size() > 1) return {};
      if (*part) *part = reshape(*part, {});
    }
    std::vector<Value> operands{x.integers};
    if (second) operands.push_back(second);
    x.integers =
        value.program().add({value->primitive, {x.integers.dtype(), value.shape()}}, operands);
    return x;
  }

  MaybeScaled arithmetic(ScalarFn fn, Value value) {
    if (fn == ScalarFn::cast) {
      const Value integers = value.operand(0);
      if (!is_byte(integers.dtype()) && integers.dtype() != DType::i32) return {};
      return Scaled{integers, scalar_like(value, 1)};
    }
    if (value->operands.size() != 2) return {};
    const bool commutes = fn == ScalarFn::add || fn == ScalarFn::mul;
    const int side = commutes && value.operand(0).is_constant() && !value.is_constant() ? 1 : 0;
    const MaybeScaled x = match(value.operand(side));
    if (!x) return {};
    const Value other = value.operand(1 - side);
    if ((commutes || fn == ScalarFn::sub) && x->is_uniform_bytes() && !other.is_constant()) {
      const MaybeScaled y = match(other);
      if (y && y->is_uniform_bytes()) return of_two(fn, *x, *y);
    }
    if (!other.is_constant() || x->integers.shape() != value.shape()) return {};
    return with_constant(fn, *x, other);
  }

  static MaybeScaled of_two(ScalarFn fn, const Scaled& a, const Scaled& b) {
    if (fn == ScalarFn::mul) return Scaled{a.steps() * b.steps(), a.scale * b.scale};
    // With weights of up to 2^15, the sum is exact in float32 too.
    const double left = *a.scale.literal();
    const double right = *b.scale.literal() * (fn == ScalarFn::sub ? -1 : 1);
    const double unit = std::max(std::abs(left), std::abs(right)) / 0x1p15;
    if (!std::isnormal(static_cast<float>(unit))) return {};
    return Scaled{a.steps() * std::round(left / unit) + b.steps() * std::round(right / unit),
                  scalar_like(a.scale, unit)};
  }

  static MaybeScaled with_constant(ScalarFn fn, Scaled x, Value constant) {
    const std::optional<double> literal = constant.literal();
    const auto number = static_cast<float>(literal.value_or(NAN));
    switch (fn) {
      case ScalarFn::mul:
      case ScalarFn::div:
        if (x.is_clipped()) {
          if (!std::isnormal(number) || number < 0) return {};
          for (float* bound : {&x.low, &x.high})
            *bound = fn == ScalarFn::mul ? *bound * number : *bound / number;
        }
        x.scale = fn == ScalarFn::mul && x.scale.literal() == 1.0 ? constant
                                                                  : combine(fn, x.scale, constant);
        if (x.bias) x.bias = combine(fn, x.bias, constant);
        return x;
      case ScalarFn::sub:
        if (x.is_bytes() && !x.zero && x.scale.literal() == 1.0 && holds(x.integers, constant)) {
          x.zero = constant;
          return x;
        }
        constant = -constant;
        [[fallthrough]];
      case ScalarFn::add:
        if (x.is_clipped()) return {};
        x.bias = x.bias ? x.bias + constant : constant;
        return x;
      case ScalarFn::max:
      case ScalarFn::min:
        if (std::isnan(number)) return {};
        for (float* bound : {&x.low, &x.high})
          *bound = fn == ScalarFn::max ? std::max(*bound, number) : std::min(*bound, number);
        return x;
      default: return {};
    }
  }

  /// Whether the type of `bytes` holds every number of a small `constant`.
  static bool holds(Value bytes, Value constant) {
    if (constant.size() > 1 && constant.size() > std::ranges::max(bytes.shape())) return false;
    return std::ranges::all_of(constant.fetch().to_doubles(), [&](double number) {
      return number == std::floor(number) && number >= lowest_value(bytes.dtype()) &&
             number <= highest_value(bytes.dtype());
    });
  }

  Averages averages_;
  int budget_ = 48;  // Of instructions to look at, so that long chains take no quadratic time.
};

}  // namespace

bool Scaled::is_clipped() const { return low != -INFINITY || high != INFINITY; }
bool Scaled::is_bytes() const { return is_byte(integers.dtype()) && !bias && !is_clipped(); }

bool Scaled::is_uniform_bytes() const {
  return is_bytes() && scale.literal() && (!zero || zero.literal());
}

Value Scaled::steps() const {
  const Value wide = cast(integers, DType::i32);
  return zero && zero.literal() != 0.0 ? wide - cast(zero, DType::i32) : wide;
}

std::optional<Scaled> as_scaled(Value value, Averages averages) {
  return ScaledMatcher(averages).match(value);
}

}  // namespace foveal
