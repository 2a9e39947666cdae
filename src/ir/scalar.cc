#include "ir/scalar.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <numbers>
#include <type_traits>
#include <utility>

namespace foveal {
namespace {

template <class T>
constexpr bool is_real = std::is_floating_point_v<T>;

/// Integer arithmetic runs in an unsigned type, where overflow wraps instead of being undefined.
template <class T>
auto wrapping(T x) {
  if constexpr (is_real<T>) {
    return x;
  } else {
    return static_cast<std::conditional_t<sizeof(T) <= 4, uint32_t, uint64_t>>(+x);
  }
}

template <class T>
T negate(T x) {
  return static_cast<T>(-wrapping(x));
}

template <class T>
T absolute(T x) {
  if constexpr (is_real<T>) return std::abs(x);
  return x < T{0} ? negate(x) : x;
}

template <class T>
T divide(T a, T b) {
  if constexpr (!is_real<T>) {
    if (b == 0) return 0;
    if (std::cmp_equal(b, -1)) return negate(a);
  }
  return static_cast<T>(a / b);
}

template <class T>
T remainder_of(T a, T b) {
  if constexpr (is_real<T>) {
    return std::fmod(a, b);
  } else {
    return b == 0 || std::cmp_equal(b, -1) ? T{0} : static_cast<T>(a % b);
  }
}

template <class T>
T power(T base, T exponent) {
  if constexpr (is_real<T>) {
    return std::pow(base, exponent);
  } else {
    if (exponent < T{0} && absolute(base) != 1) return 0;
    auto result = wrapping(T{1});
    auto factor = wrapping(base);
    for (auto bits = wrapping(exponent); bits != 0; bits /= 2, factor *= factor) {
      if (bits % 2 != 0) result *= factor;
    }
    return static_cast<T>(result);
  }
}

template <class T>
bool shifts_all_out(T count) {
  return wrapping(count) >= 8 * sizeof(T);
}

template <class T>
T shift_right(T x, T count) {
  if (shifts_all_out(count)) return static_cast<T>(x < T{0} ? -1 : 0);
  return static_cast<T>(x >> count);
}

template <class T>
bool is_nan(T x) {
  if constexpr (is_real<T>) return std::isnan(x);
  return false;
}

template <class T, class Result, int arity, class Body>
void apply(const void* const* operands, void* result, int64_t count) {
  auto* out = static_cast<Result*>(result);
  const auto* a = static_cast<const T*>(operands[arity == 3 ? 1 : 0]);
  const auto* b = static_cast<const T*>(operands[arity - 1]);
  const auto* condition = static_cast<const uint8_t*>(operands[0]);
  for (int64_t i = 0; i < count; ++i) {
    if constexpr (arity == 1) out[i] = static_cast<Result>(Body{}(a[i]));
    if constexpr (arity == 2) out[i] = static_cast<Result>(Body{}(a[i], b[i]));
    if constexpr (arity == 3) out[i] = static_cast<Result>(Body{}(condition[i], a[i], b[i]));
  }
}

struct Entry {
  ScalarInfo info;
  ScalarLoop (*loop)(DType);
};

template <int arity, ScalarDomain domain, bool gives_boolean = false, class Body>
constexpr Entry entry(std::string_view name, Body /*body*/) {
  const auto loop = [](DType dtype) {
    return visit_native(dtype, []<class T>(T) -> ScalarLoop {
      if constexpr (domain == ScalarDomain::numbers ||
                    is_real<T> == (domain == ScalarDomain::floats)) {
        return apply<T, std::conditional_t<gives_boolean, uint8_t, T>, arity, Body>;
      }
      return nullptr;
    });
  };
  return {{name, arity, domain, gives_boolean}, loop};
}

using enum ScalarDomain;

// In the order of ScalarFn.
constexpr std::array table{
    entry<1, numbers>("neg", [](auto x) { return negate(x); }),
    entry<1, numbers>("abs", [](auto x) { return absolute(x); }),
    entry<1, numbers>("sign", []<class T>(T x) { return x > 0 ? 1 : (x < T{0} ? T(-1) : x); }),
    entry<1, floats>("floor", [](auto x) { return std::floor(x); }),
    entry<1, floats>("ceil", [](auto x) { return std::ceil(x); }),
    entry<1, floats>("round", [](auto x) { return std::nearbyint(x); }),
    entry<1, floats>("sqrt", [](auto x) { return std::sqrt(x); }),
    entry<1, floats>("exp", [](auto x) { return std::exp(x); }),
    entry<1, floats>("expm1", [](auto x) { return std::expm1(x); }),
    entry<1, floats>("log", [](auto x) { return std::log(x); }),
    entry<1, floats>("log1p", [](auto x) { return std::log1p(x); }),
    entry<1, floats>("sin", [](auto x) { return std::sin(x); }),
    entry<1, floats>("cos", [](auto x) { return std::cos(x); }),
    entry<1, floats>("tan", [](auto x) { return std::tan(x); }),
    entry<1, floats>("asin", [](auto x) { return std::asin(x); }),
    entry<1, floats>("acos", [](auto x) { return std::acos(x); }),
    entry<1, floats>("atan", [](auto x) { return std::atan(x); }),
    entry<1, floats>("sinh", [](auto x) { return std::sinh(x); }),
    entry<1, floats>("cosh", [](auto x) { return std::cosh(x); }),
    entry<1, floats>("tanh", [](auto x) { return std::tanh(x); }),
    entry<1, floats>("asinh", [](auto x) { return std::asinh(x); }),
    entry<1, floats>("acosh", [](auto x) { return std::acosh(x); }),
    entry<1, floats>("atanh", [](auto x) { return std::atanh(x); }),
    entry<1, floats>("erf", [](auto x) { return std::erf(x); }),
    entry<1, floats>("sigmoid", [](double x) { return 1 / (1 + std::exp(-x)); }),
    entry<1, floats>("silu", [](double x) { return x / (1 + std::exp(-x)); }),
    entry<1, floats>("gelu", [](double x) { return x / 2 * std::erfc(-x / std::numbers::sqrt2); }),
    entry<1, floats>("hard_swish", [](double x) { return x * std::clamp(x / 6 + 0.5, 0.0, 1.0); }),
    entry<2, numbers>("add", [](auto a, auto b) { return wrapping(a) + wrapping(b); }),
    entry<2, numbers>("sub", [](auto a, auto b) { return wrapping(a) - wrapping(b); }),
    entry<2, numbers>("mul", [](auto a, auto b) { return wrapping(a) * wrapping(b); }),
    entry<2, numbers>("div", [](auto a, auto b) { return divide(a, b); }),
    entry<2, numbers>("rem", [](auto a, auto b) { return remainder_of(a, b); }),
    entry<2, numbers>("pow", [](auto a, auto b) { return power(a, b); }),
    entry<2, numbers>("min", [](auto a, auto b) { return a < b || is_nan(a) ? a : b; }),
    entry<2, numbers>("max", [](auto a, auto b) { return a > b || is_nan(a) ? a : b; }),
    entry<2, bits>("bit_and", [](auto a, auto b) { return a & b; }),
    entry<2, bits>("bit_or", [](auto a, auto b) { return a | b; }),
    entry<2, bits>("bit_xor", [](auto a, auto b) { return a ^ b; }),
    entry<2, bits>("shift_left",
                   [](auto a, auto b) { return shifts_all_out(b) ? 0 : wrapping(a) << b; }),
    entry<2, bits>("shift_right", [](auto a, auto b) { return shift_right(a, b); }),
    entry<2, numbers, true>("equal", [](auto a, auto b) { return a == b; }),
    entry<2, numbers, true>("less", [](auto a, auto b) { return a < b; }),
    entry<2, numbers, true>("less_equal", [](auto a, auto b) { return a <= b; }),
    entry<3, numbers>("select", [](uint8_t c, auto a, auto b) { return c != 0 ? a : b; }),
    Entry{{"cast", 1, numbers}, [](DType) -> ScalarLoop { return nullptr; }},
};
static_assert(table.size() == static_cast<size_t>(ScalarFn::cast) + 1);

}  // namespace

const ScalarInfo& info(ScalarFn fn) { return table[static_cast<size_t>(fn)].info; }

ScalarLoop scalar_loop(ScalarFn fn, DType dtype) {
  const ScalarLoop loop = table[static_cast<size_t>(fn)].loop(dtype);
  require(loop != nullptr, "{} does not take {}", fn, dtype);
  return loop;
}

double identity_of(ScalarFn fn, DType dtype) {
  constexpr double infinity = std::numeric_limits<double>::infinity();
  switch (fn) {
    case ScalarFn::add: return 0;
    case ScalarFn::mul: return 1;
    case ScalarFn::min: return is_float(dtype) ? infinity : highest_value(dtype);
    case ScalarFn::max: return is_float(dtype) ? -infinity : lowest_value(dtype);
    default: fail("cannot reduce by {}", fn);
  }
}

}  // namespace foveal
