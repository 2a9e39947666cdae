#include "graph/operator.h"

#include <array>

#include "graph/lowering.h"
#include "graph/nodes.h"

namespace foveal {

Program& NodeContext::program() const { return lowering_->program(); }

const Item& NodeContext::item(int index) const { return lowering_->item(input_of(*node_, index)); }

Value NodeContext::input(int index) const {
  const Value value = optional(index);
  require(static_cast<bool>(value), "input {} is missing", index);
  return value;
}

Value NodeContext::optional(int index) const {
  const Item& found = item(index);
  if (std::holds_alternative<std::monostate>(found)) return {};
  require(std::holds_alternative<Value>(found), "input {}: expected a tensor, got a sequence",
          index);
  return std::get<Value>(found);
}

std::vector<Value> NodeContext::inputs(int first) const {
  std::vector<Value> values;
  for (int index = first; index < input_count(); ++index) values.push_back(input(index));
  return values;
}

const std::vector<Value>& NodeContext::sequence(int index) const {
  const auto* values = std::get_if<std::vector<Value>>(&item(index));
  if (values == nullptr) fail("input {}: expected a sequence", index);
  return *values;
}

int64_t NodeContext::integer(std::string_view name, int64_t fallback) const {
  return has(name) ? get<int64_t>(name) : fallback;
}

bool NodeContext::flag(std::string_view name, bool fallback) const {
  return has(name) ? get<int64_t>(name) != 0 : fallback;
}

double NodeContext::number(std::string_view name, double fallback) const {
  return has(name) ? get<double>(name) : fallback;
}

std::string_view NodeContext::text(std::string_view name, std::string_view fallback) const {
  return has(name) ? get<std::string>(name) : fallback;
}

Dims NodeContext::dims(std::string_view name, const Dims& fallback) const {
  if (!has(name)) return fallback;
  const auto& values = get<std::vector<int64_t>>(name);
  require(std::ssize(values) <= Dims::capacity,
          "attribute '{}': {} values are past the limit of {} axes", name, values.size(),
          Dims::capacity);
  return Dims(values);
}

const Attribute* NodeContext::find(std::string_view name) const {
  return find_attribute(*node_, name);
}

void NodeContext::fail_on_kind(std::string_view name, const Attribute& expected,
                               const Attribute& actual) {
  constexpr std::array<std::string_view, std::variant_size_v<Attribute>> kinds{
      "an integer", "a float", "a string", "a tensor", "a graph", "integers", "floats", "strings"};
  fail(ErrorCode::invalid_model, "attribute '{}': expected {}, got {}", name,
       kinds[expected.index()], kinds[actual.index()]);
}

}  // namespace foveal
