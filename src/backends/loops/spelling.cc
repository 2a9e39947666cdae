#include "backends/loops/spelling.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

namespace foveal::loops {
namespace {

/// A function on floats, on signed integers and, if it differs there, on unsigned ones. A formula
/// with a semicolon is the body of a helper; any other stands in place, on $a and $b. $T is the
/// type, $U the unsigned one in which it wraps, $N its bits, and $f ends a math function's name.
struct Formula {
  ScalarFn fn;
  std::string_view floats;
  std::string_view integers = {};
  std::string_view naturals = {};
};

/// On floats, the functions that have no formula here are those of <math.h>.
constexpr auto formulas = std::to_array<Formula>({
    {ScalarFn::neg, "-($a)", "return ($T)(0 - ($U)a);"},
    {ScalarFn::abs, "fabs$f($a)", "return a < 0 ? ($T)(0 - ($U)a) : a;", "return a;"},
    {ScalarFn::sign, "return a > 0 ? 1 : (a < 0 ? -1 : a);", "return ($T)((a > 0) - (a < 0));",
     "return a != 0;"},
    {ScalarFn::round, "rint$f($a)"},
    {ScalarFn::sigmoid, "return 1 / (1 + exp$f(-a));"},
    {ScalarFn::silu, "return a / (1 + exp$f(-a));"},
    {ScalarFn::gelu, "return a / 2 * erfc$f(-a / sqrt$f(($T)2));"},
    {ScalarFn::hard_swish,
     "const $T low = a < -3 ? 0 : a + 3;\n  return a * ((low > 6 ? 6 : low) / 6);"},
    {ScalarFn::add, "$a + $b", "return ($T)(($U)a + ($U)b);"},
    {ScalarFn::sub, "$a - $b", "return ($T)(($U)a - ($U)b);"},
    {ScalarFn::mul, "$a * $b", "return ($T)(($U)a * ($U)b);"},
    {ScalarFn::div, "$a / $b", "return b == 0 ? 0 : (b == -1 ? ($T)(0 - ($U)a) : ($T)(a / b));",
     "return b == 0 ? 0 : ($T)(a / b);"},
    {ScalarFn::rem, "fmod$f($a, $b)", "return b == 0 || b == -1 ? 0 : ($T)(a % b);",
     "return b == 0 ? 0 : ($T)(a % b);"},
    {ScalarFn::pow, "pow$f($a, $b)",
     "$U power = b < 0 && a != 1 && a != -1 ? 0 : 1, factor = ($U)a;\n"
     "  for ($U bits = ($U)b; bits != 0; bits /= 2, factor *= factor) power *= bits % 2 ? factor : "
     "1;\n"
     "  return ($T)power;",
     "$U power = 1, factor = a;\n"
     "  for ($U bits = b; bits != 0; bits /= 2, factor *= factor) power *= bits % 2 ? factor : 1;\n"
     "  return ($T)power;"},
    {ScalarFn::min, "return b != b ? b : (b < a ? b : a);", "return a < b ? a : b;"},
    {ScalarFn::max, "return b != b ? b : (b > a ? b : a);", "return a > b ? a : b;"},
    {ScalarFn::bit_and, {}, "return a & b;"},
    {ScalarFn::bit_or, {}, "return a | b;"},
    {ScalarFn::bit_xor, {}, "return a ^ b;"},
    {ScalarFn::shift_left, {}, "return ($U)b >= $N ? 0 : ($T)(($U)a << b);"},
    {ScalarFn::shift_right,
     {},
     "return ($T)(a >> (($U)b >= $N ? $N - 1 : b));",
     "return b >= $N ? 0 : ($T)(a >> b);"},
    {ScalarFn::equal, "return a == b;", "return a == b;"},
    {ScalarFn::less, "return a < b;", "return a < b;"},
    {ScalarFn::less_equal, "return a <= b;", "return a <= b;"},
});

std::string formula_of(ScalarFn fn, DType dtype) {
  const auto* formula = std::ranges::find(formulas, fn, &Formula::fn);
  if (formula == formulas.end()) return fmt::format("{}$f($a)", fn);
  if (is_float(dtype)) return std::string(formula->floats);
  return std::string(is_signed_int(dtype) || formula->naturals.empty() ? formula->integers
                                                                       : formula->naturals);
}

template <class T>
std::string float_literal(T number) {
  // These are float32, which would make a call of an overloaded function ambiguous.
  const std::string widening = sizeof(T) == sizeof(float) ? "" : "(double)";
  if (std::isnan(number)) return widening + "NAN";
  if (std::isinf(number)) return widening + (number < 0 ? "-INFINITY" : "INFINITY");
  std::string text = fmt::format("{}", number);
  if (text.find_first_of(".e") == std::string::npos) text += ".0";
  return sizeof(T) == sizeof(float) ? text + 'f' : text;
}

/// The least or the greatest of an integer type, which a double may not hold.
Tensor integer_limit(DType dtype, bool is_greatest) {
  return visit_native(dtype, [&]<class T>(T) {
    using Limits = std::numeric_limits<T>;
    return Tensor::of<T>({}, {is_greatest ? Limits::max() : Limits::lowest()});
  });
}

}  // namespace

bool has_spelling(DType dtype) {
  return dtype == DType::boolean ||
         ((is_float(dtype) || is_integer(dtype)) && info(dtype).compute == dtype);
}

std::string type_name(DType dtype) {
  if (!has_spelling(dtype)) fail(ErrorCode::unsupported, "C has no type for {}", dtype);
  if (is_float(dtype)) return dtype == DType::f32 ? "float" : "double";
  return fmt::format("{}int{}_t", is_signed_int(dtype) ? "" : "u", 8 * size_of(dtype));
}

DType carrier_of(DType dtype) {
  if (has_spelling(dtype) || size_of(dtype) > 2) return dtype;
  return size_of(dtype) == 1 ? DType::u8 : DType::u16;
}

std::string type_tag(DType dtype) {
  if (dtype == DType::boolean) return "bool";
  return fmt::format("{}{}", to_string(dtype).front(), 8 * size_of(dtype));
}

std::string Spelling::literal(const Tensor& tensor, int64_t position) const {
  return visit_native(carrier_of(tensor.dtype()), [&]<class T>(T) {
    const T number = reinterpret_cast<const T*>(tensor.data())[position];
    if constexpr (std::is_floating_point_v<T>) {
      return float_literal(number);
    } else {
      if (std::cmp_greater(number, INT32_MIN) && std::cmp_less_equal(number, INT32_MAX)) {
        return fmt::format("{}", number);
      }
      const std::string_view suffix = sizeof(T) == sizeof(int64_t) ? dialect_.long_literal : "";
      if (std::is_unsigned_v<T>) return fmt::format("{}U{}", number, suffix);
      // A literal has no sign, so the least number has none of its type.
      if (number == std::numeric_limits<T>::min())
        return fmt::format("({}{} - 1)", number + 1, suffix);
      return fmt::format("{}{}", number, suffix);
    }
  });
}

std::string Spelling::identity(ScalarFn fn, DType dtype) const {
  if (is_integer(dtype) && (fn == ScalarFn::min || fn == ScalarFn::max)) {
    return literal(integer_limit(dtype, fn == ScalarFn::min));
  }
  return literal(Tensor::scalar(identity_of(fn, dtype), dtype));
}

std::string Spelling::call(const std::string& name, DType result, DType parameter,
                           const std::string& body, std::span<const std::string> operands) {
  const std::string type = type_name(parameter);
  const bool is_binary = operands.size() == 2;
  const bool is_short = body.find('\n') == std::string::npos;
  definitions_.add(
      name, fmt::format("{} {} {}({} a{}) {{{}{}{}}}\n", dialect_.helper, type_name(result), name,
                        type, is_binary ? ", " + type + " b" : "", is_short ? " " : "\n  ", body,
                        is_short ? " " : "\n"));
  return fmt::format("{}({}{})", name, operands[0], is_binary ? ", " + operands[1] : "");
}

std::string Spelling::apply(ScalarFn fn, DType dtype, std::span<const std::string> operands) {
  if (fn == ScalarFn::select)
    return fmt::format("{} ? ({}){} : ({}){}", operands[0], type_name(dtype), operands[1],
                       type_name(dtype), operands[2]);
  const std::string formula =
      substitute(formula_of(fn, dtype),
                 {{"$T", type_name(dtype)},
                  {"$U", size_of(dtype) == 8 ? "uint64_t" : "uint32_t"},
                  {"$N", std::to_string(8 * size_of(dtype))},
                  {"$f", std::string(dtype == DType::f32 ? dialect_.float_function : "")}});
  if (!formula.ends_with(';'))
    return substitute(formula, {{"$a", operands.front()}, {"$b", operands.back()}});
  return call(fmt::format("{}_{}", fn, type_tag(dtype)),
              info(fn).gives_boolean ? DType::boolean : dtype, dtype, formula, operands);
}

std::string Spelling::cast(DType from, DType to, const std::string& operand) {
  const std::string name = fmt::format("{}_from_{}", type_tag(to), type_tag(from));
  if (!has_spelling(from) || !has_spelling(to)) return fmt::format("{}({})", name, operand);
  if (to == DType::boolean) return call(name, to, from, "return a != 0;", {{operand}});
  if (!is_float(from) || is_float(to)) return fmt::format("({}){}", type_name(to), operand);
  if (size_of(to) < 4) return fmt::format("({}){}", type_name(to), cast(from, DType::i32, operand));
  const Tensor least = integer_limit(to, false);
  const Tensor most = integer_limit(to, true);
  return call(
      name, to, from,
      fmt::format(
          "if (a != a) return 0;\n  if (a <= {}) return {};\n  return a >= {} ? {} : ({})a;",
          literal(least.converted(from)), literal(least), literal(most.converted(from)),
          literal(most), type_name(to)),
      {{operand}});
}

std::string Spelling::bitcast(DType from, DType to, const std::string& operand) {
  from = carrier_of(from);
  to = carrier_of(to);
  if (!is_float(from) && !is_float(to)) return fmt::format("({}){}", type_name(to), operand);
  return call(fmt::format("{}_as_{}", type_tag(from), type_tag(to)), to, from,
              fmt::format("union {{ {} from; {} to; }} both;\n  both.from = a;\n  return both.to;",
                          type_name(from), type_name(to)),
              {{operand}});
}

}  // namespace foveal::loops
