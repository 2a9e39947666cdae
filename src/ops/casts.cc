#include "ops/casts.h"

#include <algorithm>
#include <charconv>
#include <cmath>

#include "core/convert.h"
#include "ops/elementwise.h"

namespace foveal::ops {
namespace {

template <class T>
std::string format_number(T number) {
  if (std::isnan(number)) return "NaN";
  if (std::isinf(number)) return number > 0 ? "INF" : "-INF";
  return fmt::format("{}", number);
}

template <class T>
bool parse(std::string_view text, T& number) {
  const auto [stop, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  return error == std::errc() && stop == text.data() + text.size();
}

/// Integers are parsed as such where they can be, since a double does not hold them all.
template <class T>
T parse_number(std::string_view text) {
  std::string_view digits = text.substr(0, text.find_last_not_of(' ') + 1);
  digits.remove_prefix(std::min(digits.find_first_not_of(" +"), digits.size()));
  if (T exact{}; parse(digits, exact)) return exact;
  double number = 0;
  require(parse(digits, number), "cannot read '{}' as a number", text);
  return Tensor::scalar(number, dtype_of<T>).template elements<T>().front();
}

}  // namespace

Value saturating_cast(Value x, DType dtype) {
  const Value wide = widen_to_float(x);
  return cast(clip(wide, lowest_value(dtype), highest_value(dtype)), dtype);
}

Value checked_cast(Value x, DType dtype) {
  const auto function = [dtype](std::span<const Tensor> operands, std::span<const Tensor> results) {
    for (const double number : operands.front().to_doubles()) {
      if (number > lowest_value(dtype) - 1 && number < highest_value(dtype) + 1) continue;
      fail(ErrorCode::unsupported, "{} is outside the range of {}", number, dtype);
    }
    convert(operands.front().dtype(), operands.front().aligned().data(), dtype,
            results.front().data(), results.front().size());
  };
  return host(x.program(), "checked_cast", function, {{x}}, {{dtype, x.shape()}}).front();
}

Value cast_to_power_of_two(Value x, PowerRounding rounding, bool saturate) {
  constexpr double one_exponent = 0x1p52;  // In the bits of a float64.
  constexpr int bias_difference = 1023 - 127;
  constexpr int nan_code = 255;
  const Value wide = cast(x, DType::f64);
  Value bits = bitcast(abs(wide), DType::u64);
  // Rounding up is a carry from the mantissa into the exponent.
  if (rounding == PowerRounding::up) bits = bits + (one_exponent - 1);
  if (rounding == PowerRounding::nearest) bits = bits + one_exponent / 2;
  const Value code = cast(bits / one_exponent, DType::i32) - bias_difference;
  const Value bounded = clip(code, 0, saturate ? nan_code - 1 : nan_code);
  return bitcast(cast(where(is_nan(wide), nan_code, bounded), DType::u8), DType::f8e8m0);
}

Value format_numbers(Value x) {
  const Tensor numbers = widen(x).fetch();
  std::vector<std::string> strings;
  visit_native(numbers.dtype(), [&]<class T>(T) {
    for (const T number : numbers.elements<T>()) strings.push_back(format_number(number));
  });
  return x.program().constant(Tensor::of_strings(x.shape(), std::move(strings)));
}

Value parse_numbers(Value strings, DType dtype) {
  const Tensor text = strings.fetch();
  const bool is_wide_integer = dtype == DType::i64 || dtype == DType::u64;
  const Tensor numbers({is_wide_integer ? dtype : DType::f64, text.shape()});
  visit_native(numbers.dtype(), [&]<class T>(T) {
    std::ranges::transform(text.elements<std::string_view>(), numbers.elements<T>().begin(),
                           parse_number<T>);
  });
  return cast(strings.program().constant(numbers), dtype);
}

}  // namespace foveal::ops
