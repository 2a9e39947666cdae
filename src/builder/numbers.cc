#include "builder/numbers.h"

#include <algorithm>
#include <array>

#include "core/convert.h"

namespace foveal {

bool NumberTypes::is_position(size_t input) const {
  constexpr auto names = std::to_array<std::string_view>(
      {"axis", "depth", "dtype", "ids", "index", "indices", "k", "labels", "lengths", "shape"});
  if (entry_ == nullptr || input >= entry_->inputs.size()) return false;
  return std::ranges::find(names, entry_->inputs[input].name) != names.end();
}

bool NumberTypes::hands_on_inputs() const {
  return entry_ != nullptr && std::ranges::count(entry_->parameters, library::Kind::graph,
                                                 &library::Parameter::kind) > 0;
}

void NumberTypes::see(size_t input, DType dtype) {
  if (!first_float_ && is_float(dtype)) first_float_ = dtype;
  if (!first_number_ && (is_float(dtype) || (is_integer(dtype) && !is_position(input)))) {
    first_number_ = dtype;
  }
}

DType NumberTypes::of(size_t input, const Number& number) const {
  if (std::holds_alternative<bool>(number)) return DType::boolean;
  if (std::holds_alternative<double>(number)) return first_float_.value_or(DType::f32);
  if (is_position(input) || hands_on_inputs()) return DType::i64;
  return first_number_.value_or(has_fraction_ ? DType::f32 : DType::i64);
}

void store(const Number& number, DType dtype, void* element) {
  if (const auto* integer = std::get_if<int64_t>(&number); integer && is_integer(dtype)) {
    const auto wide = static_cast<double>(*integer);
    require(wide >= lowest_value(dtype) && wide <= highest_value(dtype),
            "{} is outside the range of {}", *integer, dtype);
  }
  std::visit([&]<class T>(T value) { convert(dtype_of<T>, &value, dtype, element, 1); }, number);
}

Tensor scalar_of(const Number& number, DType dtype) {
  Tensor scalar(Type{dtype, {}});
  store(number, dtype, scalar.data());
  return scalar;
}

}  // namespace foveal
