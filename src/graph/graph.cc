#include "graph/graph.h"

namespace foveal {

std::string to_string(const Port& port) {
  std::string text(port.dtype ? to_string(*port.dtype) : "tensor");
  if (port.shape) {
    std::string extents;
    for (const Dimension& dimension : *port.shape) {
      if (!extents.empty()) extents += ", ";
      if (dimension.extent >= 0) {
        extents += std::to_string(dimension.extent);
      } else {
        extents += dimension.name.empty() ? "?" : dimension.name;
      }
    }
    text += "[" + extents + "]";
  }
  if (port.scale != 0) {
    text += fmt::format(" (scale {}, zero point {})", port.scale, port.zero_point);
  }
  if (port.is_sequence) text = "sequence of " + text;
  return port.is_optional ? "optional " + text : text;
}

void Module::check_files() const {
  for (const auto& file : files) file->check_unchanged();
}

Symbol Module::find(std::string_view symbol_name) const {
  const auto matches = [&](Symbol symbol) {
    return symbol != no_symbol && symbol_names[symbol] == symbol_name;
  };
  for (const Port& port : graph.outputs) {
    if (port.name == symbol_name) return port.symbol;
  }
  for (const Node& node : graph.nodes) {
    for (const Symbol symbol : node.outputs) {
      if (matches(symbol)) return symbol;
    }
  }
  for (const Port& port : graph.inputs) {
    if (matches(port.symbol)) return port.symbol;
  }
  for (const auto& [symbol, tensor] : graph.constants) {
    if (matches(symbol)) return symbol;
  }
  fail("the model has no tensor named '{}'", symbol_name);
}

}  // namespace foveal
