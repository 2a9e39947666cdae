#include "library/call.h"

#include <algorithm>

#include "ops/movement.h"

namespace foveal::library {

std::string_view Call::input_name(int index) const {
  return entry_->inputs[std::min<size_t>(index, entry_->inputs.size() - 1)].name;
}

Value Call::input_of_kind(int index, bool (*accepts)(DType), std::string_view expected) const {
  const Value x = optional(index);
  if (x && !accepts(x.dtype())) {
    fail("input '{}': expected {}, got {}", input_name(index), expected, x.dtype());
  }
  return x;
}

Value Call::numeric(int index) const {
  return input_of_kind(
      index, [](DType dtype) { return is_float(dtype) || is_integer(dtype); }, "numbers");
}

Value Call::floats(int index) const { return input_of_kind(index, is_float, "floats"); }
Value Call::integers(int index) const { return input_of_kind(index, is_integer, "integers"); }
Value Call::booleans(int index) const { return typed(index, DType::boolean); }

Value Call::typed(int index, DType dtype) const {
  const Value x = optional(index);
  if (x && x.dtype() != dtype) {
    fail("input '{}': expected {}, got {}", input_name(index), dtype, x.dtype());
  }
  return x;
}

int64_t Call::at_least(std::string_view name, int64_t least) const {
  const int64_t value = integer(name);
  require(value >= least, "attribute '{}': expected at least {}, got {}", name, least, value);
  return value;
}

int Call::choice_index(std::string_view name) const {
  const std::vector<std::string_view>& choices = entry_->parameter(name)->choices;
  return static_cast<int>(std::ranges::find(choices, text(name)) - choices.begin());
}

DType Call::dtype(std::string_view name) const {
  return dtype_from_name(text(name)).value_or(DType::f32);
}

int Call::axis(std::string_view name, int rank) const {
  return concerning(name, [&] { return checked_axis(integer(name), rank); });
}

Dims Call::axes(std::string_view name, int rank) const {
  return concerning(name, [&] { return ops::checked_axes(dims(name, Dims::range(0, rank)), rank); });
}

Dims Call::each(std::string_view name, int count, int64_t least) const {
  const Dims values = concerning(name, [&] { return dims(name); });
  require(values.size() == 1 || values.size() == count,
          "attribute '{}': expected one value or {}, got {}", name, count, values);
  require(std::ranges::all_of(values, [&](int64_t value) { return value >= least; }),
          "attribute '{}': expected at least {}, got {}", name, least, values);
  return values.size() == count ? values : Dims::filled(count, values[0]);
}

const Graph& Call::graph(std::string_view name) const {
  return *get<std::shared_ptr<const Graph>>(name);
}

}  // namespace foveal::library
