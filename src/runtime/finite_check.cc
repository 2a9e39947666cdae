#include "runtime/finite_check.h"

#include <algorithm>
#include <cmath>
#include <optional>

#include "graph/lowering.h"
#include "graph/nodes.h"

namespace foveal {
namespace {

/// Such as "NaN at [0, 3]".
std::optional<std::string> first_non_finite(const Datum& datum) {
  for (const Tensor& tensor : members(datum)) {
    if (!is_float(tensor.dtype())) continue;
    const std::vector<double> values = tensor.to_doubles();
    const auto found = std::ranges::find_if_not(values, [](double x) { return std::isfinite(x); });
    if (found == values.end()) continue;
    return fmt::format("{} at {}", std::isnan(*found) ? "NaN" : "infinity",
                       unravel(found - values.begin(), tensor.shape()));
  }
  return std::nullopt;
}

}  // namespace

void check_finite(const Model& model, std::span<const Datum> inputs,
                  std::span<const Symbol> wanted) {
  const Module& module = model.module();
  SymbolSet needed(wanted.begin(), wanted.end());
  std::vector<Symbol> symbols;
  std::vector<const Node*> makers;
  for (const size_t place : nodes_behind(module.graph.nodes, needed)) {
    const Node& node = module.graph.nodes[place];
    for (const Symbol symbol : node.outputs) {
      if (symbol == no_symbol || !needed.contains(symbol)) continue;
      symbols.push_back(symbol);
      makers.push_back(&node);
    }
  }
  std::vector<Datum> results(symbols.size());
  model.run(inputs, symbols, results);

  for (size_t i = 0; i < inputs.size(); ++i) {
    const Port& port = module.graph.inputs[i];
    if (const auto found = first_non_finite(inputs[i]); found && needed.contains(port.symbol)) {
      fail("input '{}' holds {}", port.name, *found);
    }
  }
  for (size_t i = 0; i < results.size(); ++i) {
    if (const auto found = first_non_finite(results[i])) {
      fail("{} produced {} of '{}'", makers[i]->label, *found, module.symbol_names[symbols[i]]);
    }
  }
}

}  // namespace foveal
