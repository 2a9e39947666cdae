#include "api/operands.h"

#include "api/boundary.h"

namespace foveal::api {
namespace {

Array type_alone(const Port& port) {
  const auto is_open = [](const Dimension& dimension) { return dimension.extent < 0; };
  require(
      port.dtype && port.shape && !port.is_sequence && std::ranges::none_of(*port.shape, is_open),
      "expected a tensor whose shape is known, got {}", port);
  Type type{*port.dtype, {}};
  for (const Dimension& dimension : *port.shape) type.shape.push_back(dimension.extent);
  return {type, nullptr};
}

Argument argument_of(const foveal_value* value, bool is_constant) {
  if (value == nullptr) return {};
  if (value->symbolic) return {type_alone(value->symbolic->port), is_constant};
  if (std::holds_alternative<std::monostate>(value->datum)) return {};
  const auto* tensor = std::get_if<Tensor>(&value->datum);
  if (tensor == nullptr || tensor->dtype() == DType::string) return {&value->datum, is_constant};
  return {Array(*tensor), is_constant};
}

}  // namespace

Argument argument_of(const foveal_operand& operand) {
  switch (operand.kind) {
    case FOVEAL_OPERAND_NONE: return {};
    case FOVEAL_OPERAND_VALUE: return argument_of(operand.value, operand.is_constant);
    case FOVEAL_OPERAND_ARRAY:
      return {Array(numeric_type(operand.dtype, operand.shape, operand.rank), operand.data,
                    operand.byte_strides),
              operand.is_constant};
    case FOVEAL_OPERAND_BOOL: return {Number(operand.integer != 0), operand.is_constant};
    case FOVEAL_OPERAND_INTEGER: return {Number(operand.integer), operand.is_constant};
    case FOVEAL_OPERAND_FLOAT: return {Number(operand.number), operand.is_constant};
  }
  fail("there is no kind of operand {}", static_cast<int>(operand.kind));
}

Array array_of(const foveal_operand& operand) {
  const Argument argument = argument_of(operand);
  const auto* array = std::get_if<Array>(&argument.value);
  require(array != nullptr, "expected an array of numbers");
  return *array;
}

void require_data(const Array& array) {
  require(array.data != nullptr || array.type.size() == 0, "a {} array has no data", array.type);
}

const Symbolic* symbolic_of(const foveal_value* value) {
  return value != nullptr ? value->symbolic.get() : nullptr;
}

Symbol symbol_in(const GraphBuilder& graph, const foveal_value* value) {
  const Symbolic* symbolic = symbolic_of(value);
  require(symbolic != nullptr, "expected a symbol of the graph");
  require(symbolic->graph.get() == &graph, "symbol '{}' belongs to another graph",
          symbolic->port.name);
  return symbolic->port.symbol;
}

std::vector<GraphBuilder::Input> inputs_in(const GraphBuilder& graph,
                                           std::span<const foveal_operand> operands) {
  std::vector<GraphBuilder::Input> inputs;
  for (const foveal_operand& operand : operands) {
    if (operand.kind == FOVEAL_OPERAND_VALUE && symbolic_of(operand.value) != nullptr) {
      inputs.emplace_back(symbol_in(graph, operand.value));
    } else {
      inputs.push_back(as_constant(argument_of(operand)));
    }
  }
  return inputs;
}

std::unique_ptr<foveal_value> new_symbol(Port port, std::shared_ptr<GraphBuilder> graph) {
  auto value = std::make_unique<foveal_value>();
  value->symbolic = std::make_shared<const Symbolic>(std::move(port), std::move(graph));
  return value;
}

}  // namespace foveal::api
