#include "library/table.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <deque>
#include <unordered_map>

#include "graph/nodes.h"
#include "library/family.h"

namespace foveal::library {
namespace {

struct Table {
  Table() {
    add_arithmetic({"elementwise", entries});
    add_functions({"elementwise", entries});
    add_logic({"elementwise", entries});
    add_activations({"elementwise", entries});
    add_reductions({"reduce", entries});
    add_movement({"movement", entries});
    add_sources({"movement", entries});
    add_indexing({"index", entries});
    add_layers({"nn", entries});
    add_pools({"nn", entries});
    add_normalizations({"nn", entries});
    add_recurrent({"recurrent", entries});
    add_image({"image", entries});
    add_detection({"detection", entries});
    add_signal({"signal", entries});
    add_text({"text", entries});
    add_random({"random", entries});
    add_control({"control", entries});
    add_sequences({"sequence", entries});
    add_quantization({"quant", entries});
    add_losses({"loss", entries});
    add_training({"training", entries});
    add_layouts({"layout", entries});
    for (Entry& entry : entries) {
      std::string& names = attribute_names.emplace_back();
      for (const Parameter& parameter : entry.parameters) {
        names.append(names.empty() ? "" : " ").append(parameter.name);
      }
      entry.attributes = names;
      by_name.emplace(entry.name, &entry);
    }
  }

  std::vector<Entry> entries;
  std::deque<std::string> attribute_names;
  std::unordered_map<std::string_view, const Entry*> by_name;
};

const Table& table() {
  // It is never destroyed, since queued work may still run as the process ends.
  static const auto* instance = new Table;
  return *instance;
}

using Integers = std::vector<int64_t>;
using Numbers = std::vector<double>;

std::optional<Attribute> as_numbers(const Attribute& given) {
  if (const auto* one = std::get_if<int64_t>(&given)) return Numbers{static_cast<double>(*one)};
  if (const auto* one = std::get_if<double>(&given)) return Numbers{*one};
  if (const auto* all = std::get_if<Integers>(&given)) return Numbers(all->begin(), all->end());
  return std::holds_alternative<Numbers>(given) ? std::optional(given) : std::nullopt;
}

std::optional<Attribute> as_dtype(const Attribute& given) {
  const auto* number = std::get_if<int64_t>(&given);
  const auto* name = std::get_if<std::string>(&given);
  if (number == nullptr && name == nullptr) return {};
  const auto dtype = name != nullptr ? dtype_from_name(*name) : dtype_from_number(*number);
  if (!dtype) fail("unknown element type {}", name != nullptr ? *name : std::to_string(*number));
  return std::string(to_string(*dtype));
}

/// Nothing if `given` is of another kind.
std::optional<Attribute> in_form_of(const Parameter& parameter, const Attribute& given) {
  const auto* integer = std::get_if<int64_t>(&given);
  const auto only_if = [&](bool fits) { return fits ? std::optional(given) : std::nullopt; };
  switch (parameter.kind) {
    case Kind::integer: return only_if(integer != nullptr);
    case Kind::flag: return only_if(integer != nullptr && (*integer == 0 || *integer == 1));
    case Kind::number:
      if (integer != nullptr) return static_cast<double>(*integer);
      return only_if(std::holds_alternative<double>(given));
    case Kind::choice: {
      const auto* text = std::get_if<std::string>(&given);
      if (text != nullptr && !parameter.choices.empty() &&
          std::ranges::count(parameter.choices, *text) == 0) {
        fail("expected one of '{}', got '{}'", fmt::to_string(fmt::join(parameter.choices, "', '")),
             *text);
      }
      return only_if(text != nullptr);
    }
    case Kind::dtype: return as_dtype(given);
    case Kind::integers:
      if (integer != nullptr) return Integers{*integer};
      return only_if(std::holds_alternative<Integers>(given));
    case Kind::numbers: return as_numbers(given);
    case Kind::graph: return only_if(std::holds_alternative<std::shared_ptr<const Graph>>(given));
  }
  return {};
}

/// An ONNX file holds numbers that need more than 32 bits as a tensor.
Attribute unwrapped(const Attribute& given) {
  const auto* tensor = std::get_if<Tensor>(&given);
  if (tensor == nullptr || tensor->dtype() != DType::f64) return given;
  const Numbers numbers = tensor->to_doubles();
  return tensor->rank() == 0 ? Attribute(numbers.front()) : Attribute(numbers);
}

Attribute checked(const Parameter& parameter, const Attribute& given) {
  constexpr std::array expected{"an integer",      "true or false", "a number", "a string",
                                "an element type", "integers",      "numbers",  "a subgraph"};
  return concerning(parameter.name, [&] {
    std::optional<Attribute> value = in_form_of(parameter, unwrapped(given));
    if (!value) fail("expected {}", expected[static_cast<size_t>(parameter.kind)]);
    return std::move(*value);
  });
}

void check_inputs(const Entry& entry, const Node& node) {
  const bool takes_many = !entry.inputs.empty() && entry.inputs.back().arity == Arity::many;
  require(takes_many || node.inputs.size() <= entry.inputs.size(),
          "expected at most {} inputs, got {}", entry.inputs.size(), node.inputs.size());
  for (size_t i = 0; i < std::max(entry.inputs.size(), node.inputs.size()); ++i) {
    const Operand& operand = entry.inputs[std::min(i, entry.inputs.size() - 1)];
    const bool is_given = i < node.inputs.size() && node.inputs[i] != no_symbol;
    const bool is_needed =
        operand.arity == Arity::one ||
        (operand.arity == Arity::many && i < node.inputs.size() && !entry.joins_branches);
    require(is_given || !is_needed, "input '{}' is missing", operand.name);
  }
}

}  // namespace

const Parameter* Entry::parameter(std::string_view parameter_name) const {
  const auto found = std::ranges::find(parameters, parameter_name, &Parameter::name);
  return found != parameters.end() ? &*found : nullptr;
}

std::span<const Entry> entries() { return table().entries; }

const Entry* find(std::string_view name) {
  const auto found = table().by_name.find(name);
  return found != table().by_name.end() ? found->second : nullptr;
}

void complete(const Entry& entry, Node& node) {
  check_inputs(entry, node);
  for (const auto& [name, value] : node.attributes) {
    require(entry.parameter(name) != nullptr, "unknown attribute '{}'", name);
    require(find_attribute(node, name) == &value, "attribute '{}' is given twice", name);
  }
  std::vector<std::pair<std::string, Attribute>> attributes;
  for (const Parameter& parameter : entry.parameters) {
    if (const Attribute* given = find_attribute(node, parameter.name)) {
      attributes.emplace_back(parameter.name, checked(parameter, *given));
    } else if (parameter.fallback) {
      attributes.emplace_back(parameter.name, *parameter.fallback);
    } else {
      require(!parameter.is_required, "attribute '{}' is missing", parameter.name);
    }
  }
  node.attributes = std::move(attributes);
}

std::optional<int> output_count(const Entry& entry, const Node& node) {
  if (entry.outputs.back().arity == Arity::many) {
    return entry.count_outputs != nullptr ? entry.count_outputs(node) : std::nullopt;
  }
  return std::ranges::count_if(entry.outputs, [&](const Operand& output) {
    return output.arity == Arity::one || std::get<int64_t>(*find_attribute(node, output.flag)) != 0;
  });
}

}  // namespace foveal::library
