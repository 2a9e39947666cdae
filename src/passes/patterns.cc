#include "passes/patterns.h"

#include <cmath>
#include <numbers>

#include "ir/layout.h"
#include "ops/arithmetic.h"
#include "ops/composites.h"

namespace foveal {
namespace {

using Fn = ScalarFn;

/// Exporters round their constants to float32, and some to fewer digits.
bool is_near(double a, double b) { return std::abs(a - b) <= 1e-6 * std::abs(b); }

/// If `value` is fn(x, literal) and has the shape of x: both. The sides may swap unless it divides
/// or subtracts.
std::optional<std::pair<Value, double>> with_literal(Value value, Fn fn) {
  if (!value->applies(fn)) return {};
  for (int side = 0; side < (fn == Fn::div || fn == Fn::sub ? 1 : 2); ++side) {
    const auto literal = value.operand(1 - side).literal();
    if (literal && value.operand(side).shape() == value.shape())
      return {{value.operand(side), *literal}};
  }
  return {};
}

/// scale * x + shift.
struct Affine {
  Value x;
  double scale = 1;
  double shift = 0;

  bool is(Value other, double other_scale, double other_shift) const {
    return x == other && is_near(scale, other_scale) && is_near(shift, other_shift);
  }
};

/// Takes literal factors, and literal terms too if `with_shift`, off `value`; never past `stop`.
Affine peel(Value value, bool with_shift, Value stop = {}) {
  constexpr int most_layers = 4;
  Affine form{value};
  for (int layer = 0; layer < most_layers && form.x != stop; ++layer) {
    if (const auto product = with_literal(form.x, Fn::mul)) {
      form = {product->first, form.scale * product->second, form.shift};
    } else if (const auto quotient = with_literal(form.x, Fn::div)) {
      form = {quotient->first, form.scale / quotient->second, form.shift};
    } else if (const auto sum = with_shift ? with_literal(form.x, Fn::add) : std::nullopt) {
      form = {sum->first, form.scale, form.shift + form.scale * sum->second};
    } else {
      break;
    }
  }
  return form;
}

/// The activation that x * gate is, where the gate is `outer` of some function of x.
std::optional<Fn> gated(Value x, const Affine& outer) {
  const Value core = outer.x;
  if (core->applies(Fn::sigmoid) && core.operand(0) == x && outer.is(core, 1, 0)) return Fn::silu;
  if (core->applies(Fn::erf) && outer.is(core, 0.5, 0.5) &&
      peel(core.operand(0), false, x).is(x, 1 / std::numbers::sqrt2, 0)) {
    return Fn::gelu;
  }
  const auto capped = with_literal(core, Fn::min);
  const auto floored = capped ? with_literal(capped->first, Fn::max) : std::nullopt;
  if (floored && floored->second == 0 && capped->second > 0 &&
      outer.is(core, 1 / capped->second, 0) &&
      peel(floored->first, true, x).is(x, capped->second / 6, capped->second / 2)) {
    return Fn::hard_swish;
  }
  return {};
}

Value recognize_activation(Value value) {
  const Affine whole = peel(value, false);
  if (!whole.x->applies(Fn::mul)) return {};
  for (int side = 0; side < 2; ++side) {
    const Affine gate = peel(whole.x.operand(1 - side), true);
    const Value factor = whole.x.operand(side);
    for (const Affine& input : {Affine{factor}, peel(factor, false)}) {
      const double scale = whole.scale * input.scale;
      const auto fn = gated(input.x, {gate.x, gate.scale * scale, gate.shift * scale});
      if (fn) return pointwise(*fn, input.x);
    }
  }
  return {};
}

/// If `value` is the mean of something over its last axis: that.
Value averaged(Value value) {
  const Affine mean = peel(value, false);
  const auto* sum = mean.x->as<prim::Reduce>();
  if (sum == nullptr || sum->fn != Fn::add || sum->axes != Dims{value.rank() - 1}) return {};
  const Value terms = mean.x.operand(0);
  return is_near(mean.scale * static_cast<double>(terms.dim(-1)), 1) ? terms : Value();
}

/// `deviation` over `root`, if that is the root of its mean square plus a little.
Value recognize_normalization(Value deviation, Value root) {
  const auto padded =
      root->applies(Fn::sqrt) ? with_literal(root.operand(0), Fn::add) : std::nullopt;
  const Value squares = padded ? averaged(padded->first) : Value();
  if (!squares || !squares->applies(Fn::mul) || squares.operand(0) != deviation ||
      squares.operand(1) != deviation) {
    return {};
  }
  const bool centre =
      deviation->applies(Fn::sub) && averaged(deviation.operand(1)) == deviation.operand(0);
  return ops::normalize(centre ? deviation.operand(0) : deviation, {-1}, padded->second, centre);
}

Value recognize_normalization(Value value) {
  if (value->applies(Fn::div)) return recognize_normalization(value.operand(0), value.operand(1));
  for (int side = 0; side < 2 && value->applies(Fn::mul); ++side) {
    const Value inverse = value.operand(1 - side);
    if (inverse->applies(Fn::div) && inverse.operand(0).literal() == 1.0 &&
        inverse.shape() == inverse.operand(1).shape()) {
      return recognize_normalization(value.operand(side), inverse.operand(1));
    }
  }
  return {};
}

/// Takes a literal factor off `value`, from under any views.
Value without_scale(Value value, double& scale, int views_left = 4) {
  if (is_view(value.instruction()) && value->as<prim::Bitcast>() == nullptr && views_left > 0) {
    const Value inner = without_scale(value.operand(0), scale, views_left - 1);
    return rebuild(value.program(), value.instruction(), {{inner}});
  }
  const Affine form = peel(value, false);
  scale *= form.scale;
  return form.x;
}

/// If `value` is x with each NaN replaced by zero: x.
Value with_nan_zeroed(Value value) {
  if (!value->applies(Fn::select)) return {};
  Value is_number = value.operand(0);
  int kept = 1;
  if (is_number->applies(Fn::equal) && is_number.operand(0).dtype() == DType::boolean &&
      is_number.operand(1)->as<prim::Constant>() != nullptr && is_number.operand(1).size() == 1 &&
      is_number.operand(1).fetch().to_ints().front() == 0) {
    is_number = is_number.operand(0);
    kept = 2;
  }
  const Value x = value.operand(kept);
  const bool tests_x =
      is_number->applies(Fn::equal) && is_number.operand(0) == x && is_number.operand(1) == x;
  return tests_x && value.operand(3 - kept).literal() == 0.0 ? x : Value();
}

Value recognize_attention(Value value) {
  const Value values = value.operand(1);
  const Value cleaned = with_nan_zeroed(value.operand(0));
  const Value shares = cleaned ? cleaned : value.operand(0);
  const auto* softmax = shares->as_composite<ops::Softmax>();
  if (softmax == nullptr || softmax->axis != shares.rank() - 1) return {};

  const Value scores = shares.operand(0);
  const bool has_bias = scores->applies(Fn::add);
  for (int side = 0; side < (has_bias ? 2 : 1); ++side) {
    Affine product = peel(has_bias ? scores.operand(side) : scores, false);
    if (product.x->as<prim::Dot>() == nullptr || product.x.shape() != scores.shape() ||
        product.x.operand(1).is_constant() || values.is_constant()) {
      continue;
    }
    const Shape batch = scores.shape().slice(0, scores.rank() - 2);
    const auto batched = [&](Value x) { return broadcast(x, batch + Shape{x.dim(-2), x.dim(-1)}); };
    const Value query = without_scale(product.x.operand(0), product.scale);
    const Value keys = batched(without_scale(product.x.operand(1), product.scale));
    return ops::attention(query, keys, batched(values),
                          has_bias ? scores.operand(1 - side) : Value(), product.scale,
                          static_cast<bool>(cleaned));
  }
  return {};
}

}  // namespace

Value recognize(Value value) {
  if (value.dtype() != DType::f32 || value.is_constant()) return {};
  if (value->as<prim::Dot>() != nullptr) return recognize_attention(value);
  if (!value->applies(Fn::mul) && !value->applies(Fn::div)) return {};
  const Value activation = recognize_activation(value);
  const Value found = activation ? activation : recognize_normalization(value);
  return found && found.shape() == value.shape() ? found : Value();
}

Value Clipped::is_inside(Value y) const {
  if (low && high) return (y > *low) & (y < *high);
  return low ? y > *low : y < high.value_or(0);
}

std::optional<Clipped> as_clipped(Value value) {
  if (!is_float(value.dtype())) return {};
  const auto capped = with_literal(value, Fn::min);
  const auto floored = with_literal(capped ? capped->first : value, Fn::max);
  if (capped && floored) return {{floored->first, floored->second, capped->second}};
  if (capped) return {{capped->first, {}, capped->second}};
  if (floored) return {{floored->first, floored->second, {}}};
  return {};
}

bool is_per_channel(const Shape& operand, const Shape& result) {
  return operand.product() == 1 ||
         (operand.product() == result.back() && operand.back() == result.back());
}

}  // namespace foveal
