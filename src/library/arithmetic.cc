#include <array>
#include <cmath>

#include "library/family.h"
#include "library/options.h"
#include "ops/elementwise.h"

namespace foveal::library {
namespace {

using Formula = Value (*)(Value a, Value b, double factor);

/// Integers wrap, unless they are an image's or `factor` is not of their type.
bool is_exact(const Call& call, DType dtype, double factor) {
  const bool is_image = dtype == DType::u8 && call.flag("saturate");
  return is_integer(dtype) && !is_image && factor == std::trunc(factor) &&
         factor >= lowest_value(dtype) && factor <= highest_value(dtype);
}

/// `on_bytes` is the formula for images with a factor of 1, if it can do without floats.
Body basic(std::string_view factor_name, Formula formula,
           Value (*on_bytes)(Value, Value) = nullptr) {
  return [=](const Call& call) {
    const auto [v, dtype] = numeric_mixture(call);
    const double factor = call.number(factor_name);
    if (is_exact(call, dtype, factor)) return activated(call, formula(v[0], v[1], factor));
    if (dtype == DType::u8 && on_bytes != nullptr && factor == 1 &&
        call.text("activation") == "identity")
      return on_bytes(v[0], v[1]);
    const Value b = ops::to_floats(v[1]);
    const Value y = activated(call, formula(ops::to_floats(v[0]), b, factor));
    const bool divides_integers = is_integer(dtype) && call.entry().name == "div";
    return ops::from_floats(divides_integers ? ops::where(ops::equal(b, 0), 0, y) : y, dtype);
  };
}

Body on_pair(Value (*function)(Value, Value)) {
  return [=](const Call& call) {
    const auto [v, dtype] = numeric_mixture(call);
    return cast(function(v[0], v[1]), dtype);
  };
}

Body in_floats(Value (*formula)(const Call& call, Value a, Value b)) {
  return [=](const Call& call) {
    const auto [v, dtype] = numeric_mixture(call);
    return ops::from_floats(formula(call, ops::to_floats(v.front()), ops::to_floats(v.back())),
                            dtype);
  };
}

/// Sums and products of an image's bytes saturate.
Value combined(ScalarFn fn, Mixture mixture) {
  if (mixture.dtype != DType::u8 || fn == ScalarFn::min || fn == ScalarFn::max)
    return ops::fold(fn, mixture.values);
  for (Value& value : mixture.values) value = ops::to_floats(value);
  return ops::fold(fn, mixture.values);
}

Value narrowed(Value y, DType dtype) { return y.dtype() == dtype ? y : ops::from_floats(y, dtype); }

Body folding(ScalarFn fn) {
  return [=](const Call& call) {
    const Mixture mixture = numeric_mixture(call);
    return narrowed(combined(fn, mixture), mixture.dtype);
  };
}

Value eltwise(const Call& call) {
  constexpr std::array functions{ScalarFn::add, ScalarFn::mul, ScalarFn::max};
  const ScalarFn fn = functions[call.choice<int>("mode")];
  if (!call.has("input_scale") && !call.has("output_scale")) {
    const Mixture mixture = numeric_mixture(call);
    return narrowed(activated(call, combined(fn, mixture)), mixture.dtype);
  }
  std::vector<Value> inputs;
  for (int index = 0; index < call.input_count(); ++index)
    inputs.push_back(real_input(call, index));
  return finished(call, combined(fn, mixture_of(call, inputs)));
}

Value squared_difference(const Call& call) {
  const auto [v, dtype] = numeric_mixture(call);
  const Value difference =
      dtype == DType::u8 ? ops::to_floats(ops::abs_diff(v[0], v[1])) : v[0] - v[1];
  return narrowed(difference * difference, dtype);
}

Value power(const Call& call) {
  const Value x = call.numeric(0);
  const double scale = call.number("scale"), shift = call.number("shift");
  const Value base =
      scale == 1 && shift == 0 ? widen(x) : ops::affine(ops::to_floats(x), scale, shift);
  require(call.has("exponent") != static_cast<bool>(call.optional(1)),
          "expected either input 'p' or attribute 'exponent'");
  if (const Value p = call.numeric(1)) return narrowed(ops::pow(base, p), x.dtype());
  const double exponent = call.number("exponent");
  const bool is_count = exponent >= 0 && exponent <= INT8_MAX && exponent == std::trunc(exponent);
  const Value wide = is_count ? base : ops::to_floats(base);
  return narrowed(ops::pow(wide, scalar_like(wide, exponent)), x.dtype());
}

}  // namespace

void add_arithmetic(Family family) {
  const Declarations options = Declarations{flag("saturate", true)} + fused_activation();
  const Declarations with_alpha = Declarations{number("alpha", "1")} + options;
  const Declarations with_scale = Declarations{number("scale", "1")} + options;
  family.add("add(a, b) -> y", with_alpha,
             "a + alpha * b; uint8 results round and saturate, or else wrap like other integers.",
             basic(
                 "alpha", [](Value a, Value b, double alpha) { return a + ops::affine(b, alpha); },
                 ops::saturating_add));
  family.add("sub(a, b) -> y", with_alpha, "a - alpha * b, with the options of add.",
             basic(
                 "alpha", [](Value a, Value b, double alpha) { return a - ops::affine(b, alpha); },
                 ops::saturating_sub));
  family.add(
      "mul(a, b) -> y", with_scale, "scale * a * b, with the options of add.",
      basic("scale", [](Value a, Value b, double scale) { return ops::affine(a * b, scale); }));
  family.add(
      "div(a, b) -> y", with_scale,
      "scale * a / b, with the options of add; other integers truncate, and an integer over 0 is "
      "0.",
      basic("scale", [](Value a, Value b, double scale) { return ops::affine(a, scale) / b; }));
  family.add("floor_div(a, b) -> y", {}, "floor(a / b).", on_pair(ops::floor_div));
  family.add("mod(a, b) -> y", {}, "The remainder with the sign of b.", on_pair(ops::mod));
  family.add("fmod(a, b) -> y", {}, "The remainder with the sign of a.",
             on_pair([](Value a, Value b) { return pointwise(ScalarFn::rem, a, b); }));
  family.add("pow(x, p?) -> y",
             {number("exponent", unset), number("scale", "1"), number("shift", "0")},
             "(shift + scale * x) to the power p, or else to the power exponent, in the type of x.",
             power);
  family.add("maximum(inputs...) -> y", {}, "The largest at each element.", folding(ScalarFn::max));
  family.add("minimum(inputs...) -> y", {}, "The smallest at each element.",
             folding(ScalarFn::min));
  family.add("add_n(inputs...) -> y", {}, "The sum at each element.", folding(ScalarFn::add));
  family.add(
      "eltwise(inputs...) -> y",
      Declarations{choice("mode", "sum product maximum")} + fused_activation() + quantized_ends(),
      "Combines the inputs at each element.", eltwise);
  family.add("squared_difference(a, b) -> y", {}, "(a - b)^2; uint8 saturates.",
             squared_difference);
  family.add("abs_diff(a, b) -> y", {}, "The distance between a and b; integers do not wrap.",
             on_pair(ops::abs_diff));
  family.add("add_weighted(a, b) -> y",
             {number("alpha", "1"), number("beta", "1"), number("gamma", "0")},
             "alpha * a + beta * b + gamma; integers round and saturate.",
             in_floats([](const Call& call, Value a, Value b) {
               return ops::affine(a, call.number("alpha")) +
                      ops::affine(b, call.number("beta"), call.number("gamma"));
             }));
  family.add("scale_add(a, b) -> y", {number("scale", "1")},
             "scale * a + b; integers round and saturate.",
             in_floats([](const Call& call, Value a, Value b) {
               return ops::affine(a, call.number("scale")) + b;
             }));
  family.add("rescale(x) -> y", {number("scale", "1"), number("bias", "0")},
             "scale * x + bias; integers round and saturate.",
             in_floats([](const Call& call, Value x, Value) {
               return ops::affine(x, call.number("scale"), call.number("bias"));
             }));
}

}  // namespace foveal::library
