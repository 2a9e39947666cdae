#include "library/call.h"

#include <algorithm>

#include "ops/checks.h"
#include "ops/fetch.h"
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

Value Call::ranked(Value x, int index, int rank) const {
  if (x) ops::require_rank(x, fmt::format("input '{}'", input_name(index)), rank);
  return x;
}

Value Call::scalar(Value x, int index) const {
  require(x.size() == 1, "input '{}': expected one element, got shape {}", input_name(index),
          x.shape());
  return reshape(x, {});
}

int64_t Call::integer_or_input(std::string_view name, int index) const {
  const Value given = integers(index);
  return given ? ops::fetch_integer(scalar(given, index)) : integer(name);
}

double Call::within(std::string_view name, double least, double most) const {
  const double value = number(name);
  require(value >= least && value <= most, "attribute '{}': expected from {} to {}, got {}", name,
          least, most, value);
  return value;
}

double Call::positive(std::string_view name) const {
  require(number(name) > 0, "attribute '{}': expected a positive number, got {}", name,
          number(name));
  return number(name);
}

std::span<const int64_t> Call::all_integers(std::string_view name) const {
  return has(name) ? get<std::vector<int64_t>>(name) : std::span<const int64_t>();
}

std::span<const double> Call::all_numbers(std::string_view name) const {
  return has(name) ? get<std::vector<double>>(name) : std::span<const double>();
}

Shape Call::shape(std::string_view name) const {
  require(has(name), "attribute '{}' is missing", name);
  const Shape extents = dims(name);
  concerning(name, [&] { Type{DType::u8, extents}.check(); });
  return extents;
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
  const Dims given = dims(name, Dims::range(0, rank));
  return concerning(name, [&] { return ops::checked_axes(given, rank); });
}

Dims Call::each(std::string_view name, int count, int64_t least) const {
  require(has(name), "attribute '{}' is missing", name);
  const Dims values = dims(name);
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
