#include <algorithm>
#include <cmath>

#include "library/family.h"
#include "ops/elementwise.h"

namespace foveal::library {
namespace {

Body of_numbers(ScalarFn fn) {
  return [=](const Call& call) { return pointwise(fn, call.numeric(0)); };
}
Body of_floats(ScalarFn fn) {
  return [=](const Call& call) { return pointwise(fn, call.floats(0)); };
}

Body in_floats(Value (*formula)(const Call& call, Value x)) {
  return [=](const Call& call) {
    return cast(formula(call, widen(call.floats(0))), call.input(0).dtype());
  };
}

Value whole(ScalarFn fn, Value x) { return is_float(x.dtype()) ? pointwise(fn, x) : x; }

Value rounded(const Call& call) {
  const Value x = call.numeric(0);
  return is_float(x.dtype()) && call.text("ties") == "away" ? ops::round_away_from_zero(x)
                                                            : whole(ScalarFn::round, x);
}

double log_of_base(const Call& call) {
  return call.number("base") == -1 ? 1 : std::log(call.positive("base"));
}

Value exponential(const Call& call, Value x) {
  const double rate = log_of_base(call);
  return ops::exp(ops::affine(x, call.number("scale") * rate, call.number("shift") * rate));
}

Value logarithm(const Call& call, Value x) {
  require(call.number("base") != 1, "attribute 'base': expected a number other than 1");
  return ops::affine(ops::log(ops::affine(x, call.number("scale"), call.number("shift"))),
                     1 / log_of_base(call));
}

Value clipped(const Call& call) {
  const DType dtype = call.numeric(0).dtype();
  const double low = call.number("low");
  const double high = call.within("high", low, HUGE_VAL);
  const auto bound = [&](double value) {
    return is_float(dtype)
               ? value
               : std::clamp(std::nearbyint(value), lowest_value(dtype), highest_value(dtype));
  };
  Value x = widen(call.input(0));
  if (low != -HUGE_VAL) x = ops::maximum(x, bound(low));
  if (high != HUGE_VAL) x = ops::minimum(x, bound(high));
  return cast(x, dtype);
}

Value converted(const Call& call) {
  if (!call.optional(1))
    return concerning("dtype", [&] { return cast(call.input(0), call.dtype("dtype")); });
  const int64_t number = call.integer_or_input("dtype", 1);
  const std::optional<DType> dtype = dtype_from_number(number);
  require(dtype.has_value(), "input 'dtype': unknown element type {}", number);
  return cast(call.input(0), *dtype);
}

}  // namespace

void add_functions(Family family) {
  const Declarations with_base{number("base", "-1"), number("scale", "1"), number("shift", "0")};
  family.add("abs(x) -> y", {}, "The magnitude.", of_numbers(ScalarFn::abs));
  family.add("neg(x) -> y", {}, "-x.", of_numbers(ScalarFn::neg));
  family.add("sign(x) -> y", {}, "-1, 0 or 1.", of_numbers(ScalarFn::sign));
  family.add("square(x) -> y", {}, "x * x.",
             [](const Call& call) { return call.numeric(0) * call.input(0); });
  family.add("sqrt(x) -> y", {}, "The square root.", of_floats(ScalarFn::sqrt));
  family.add("rsqrt(x) -> y", {}, "1 / sqrt(x).",
             in_floats([](const Call&, Value x) { return 1 / ops::sqrt(x); }));
  family.add("reciprocal(x) -> y", {}, "1 / x.",
             [](const Call& call) { return 1 / call.floats(0); });
  family.add("exp(x) -> y", with_base, "base^(shift + scale * x); a base of -1 stands for e.",
             in_floats(exponential));
  family.add("expm1(x) -> y", {}, "e^x - 1, accurate near 0.", of_floats(ScalarFn::expm1));
  family.add("log(x) -> y", with_base,
             "The logarithm of shift + scale * x; a base of -1 stands for e.",
             in_floats(logarithm));
  family.add("log1p(x) -> y", {}, "ln(1 + x), accurate near 0.", of_floats(ScalarFn::log1p));
  family.add("sin(x) -> y", {}, "The sine of an angle in radians.", of_floats(ScalarFn::sin));
  family.add("cos(x) -> y", {}, "The cosine of an angle in radians.", of_floats(ScalarFn::cos));
  family.add("tan(x) -> y", {}, "The tangent of an angle in radians.", of_floats(ScalarFn::tan));
  family.add("erf(x) -> y", {}, "The error function.", of_floats(ScalarFn::erf));
  family.add("floor(x) -> y", {}, "Rounds down.",
             [](const Call& call) { return whole(ScalarFn::floor, call.numeric(0)); });
  family.add("ceil(x) -> y", {}, "Rounds up.",
             [](const Call& call) { return whole(ScalarFn::ceil, call.numeric(0)); });
  family.add("round(x) -> y", {choice("ties", "even away")}, "The nearest whole number.", rounded);
  family.add("clip(x) -> y", {number("low", "-inf"), number("high", "inf")},
             "min(max(x, low), high).", clipped);
  family.add("cast(x, dtype?) -> y", {element_type("dtype", unset)},
             "Converts to dtype, or to the type whose ONNX number the second input holds; floats "
             "truncate to integers.",
             converted);
  family.add("is_finite(x) -> y", {}, "True where x is neither NaN nor infinite.",
             [](const Call& call) { return ops::is_finite(call.numeric(0)); });
}

}  // namespace foveal::library
