#include "runtime/dry_run.h"

#include <algorithm>

#include "ir/evaluate.h"
#include "passes/rewriter.h"

namespace foveal {
namespace {

/// A loop whose condition is always guessed true would never end.
constexpr int most_conditions_in_a_node = 64;

}  // namespace

DryRun::DryRun(const Module& module, std::span<const InputHint> hints, Guess guess)
    : lowering_(module, program_), guess_(guess), is_unknown_(module.symbol_names.size()) {
  program_.set_data_source(this);
  std::vector<Item> inputs;
  for (const Port& port : module.graph.inputs) {
    inputs.push_back(input_item(port, hints[inputs.size()]));
  }
  lowering_.bind(module.graph, inputs);
  for (const Node& node : module.graph.nodes) {
    lowering_.set_observer(
        [this, &node](Symbol symbol, const Item& item) { note_nested(node, symbol, item); });
    const Id first = program_.size();
    const bool is_lowered = try_to_lower(node);
    node_instructions_.push_back({first, is_lowered ? program_.size() : first});
    for (const Symbol symbol : node.outputs) {
      if (symbol != no_symbol) is_unknown_[symbol] = !is_lowered;
    }
  }
}

Item DryRun::input_item(const Port& port, const InputHint& hint) {
  if (!std::holds_alternative<std::monostate>(hint.value)) {
    return map_members<Value>(hint.value, [&](const Tensor& tensor) {
      check_input(port, tensor.type());
      if (tensor.dtype() == DType::string) return program_.constant(tensor);
      const Value input = program_.input(tensor.type());
      given_.emplace(input.id(), tensor.aligned());
      return input;
    });
  }
  const bool is_array = port.dtype.value_or(DType::string) != DType::string && !port.is_sequence;
  if (is_array) {
    if (const std::optional<Shape> shape = hint.shape ? hint.shape : declared_shape(port)) {
      const Type type{*port.dtype, *shape};
      check_input(port, type);
      type.check();
      return program_.input(type);
    }
  }
  notes_.push_back(fmt::format("input '{}' needs a {}", port.name, is_array ? "shape" : "value"));
  is_unknown_[port.symbol] = true;
  return {};
}

std::optional<Shape> DryRun::declared_shape(const Port& port) {
  if (!port.shape) return std::nullopt;
  Shape shape;
  bool is_open = false;
  for (const Dimension& dimension : *port.shape) {
    is_open = is_open || dimension.extent < 0;
    shape.push_back(dimension.extent < 0 ? 1 : dimension.extent);
  }
  if (is_open) notes_.push_back(fmt::format("input '{}' is taken as {}", port.name, shape));
  has_assumed_shapes_ = has_assumed_shapes_ || is_open;
  return shape;
}

bool DryRun::try_to_lower(const Node& node) {
  const auto is_unknown = [this](Symbol s) { return s != no_symbol && is_unknown_[s]; };
  if (std::ranges::any_of(node.inputs, is_unknown) ||
      std::ranges::any_of(node.captures, is_unknown)) {
    return false;
  }
  conditions_left_ = most_conditions_in_a_node;
  try {
    lowering_.lower_node(node);
    return true;
  } catch (const NeedsData& error) {
    notes_.emplace_back(error.within(node.label).what());
  } catch (const Error& error) {
    // Only with nothing made up is the fault certainly the model's or the caller's.
    if (!has_guessed_ && !has_assumed_shapes_) throw;
    notes_.emplace_back(error.what());
  }
  return false;
}

void DryRun::note_nested(const Node& outer, Symbol symbol, const Item& item) {
  if (std::ranges::count(outer.outputs, symbol) > 0) return;
  for (const Value value : members(item)) {
    const auto [entry, is_first] = nested_tensors_.try_emplace(symbol, Port{.symbol = symbol});
    entry->second.is_sequence = std::holds_alternative<std::vector<Value>>(item);
    widen_port(entry->second, value.type(), is_first);
  }
}

Tensor DryRun::fetch(Id id) {
  if (const std::optional<Tensor> known = compute(id)) return *known;
  const Type& type = program_[id].type;
  if (type.dtype != DType::boolean || type.size() != 1 || conditions_left_-- <= 0) {
    throw NeedsData();
  }
  has_guessed_ = true;
  return Tensor::scalar(guess_ == Guess::high ? 1 : 0, DType::boolean).reshaped(type.shape);
}

int64_t DryRun::fetch_extent(Id id, int64_t most) {
  if (const std::optional<Tensor> known = compute(id)) return known->to_ints().front();
  has_guessed_ = true;
  if (guess_ == Guess::high) return most;
  // More operators take one element than take none.
  return most > 1 ? 1 : 0;
}

std::optional<Tensor> DryRun::compute(Id id) const {
  if (given_.empty()) return std::nullopt;
  std::vector<Id> inputs;
  std::vector<Tensor> values;
  for (const Id needed : dependencies(program_, {{id}})) {
    if (program_[needed].as<prim::Input>() == nullptr) continue;
    if (!given_.contains(needed)) return std::nullopt;
    inputs.push_back(needed);
    values.push_back(given_.at(needed));
  }
  return evaluate(extract(program_, inputs, {{id}}), values).front().clone();
}

}  // namespace foveal
