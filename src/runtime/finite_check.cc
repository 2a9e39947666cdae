#include "runtime/finite_check.h"

#include <algorithm>
#include <cmath>
#include <optional>

#include "graph/lowering.h"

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

/// Whether `wanted` depend on each symbol.
std::vector<bool> needed_for(const Module& module, std::span<const Symbol> wanted) {
  std::vector<bool> needed(module.symbol_names.size());
  const auto mark = [&](std::span<const Symbol> symbols) {
    for (const Symbol symbol : symbols) {
      if (symbol != no_symbol) needed[symbol] = true;
    }
  };
  mark(wanted);
  std::for_each(module.graph.nodes.rbegin(), module.graph.nodes.rend(), [&](const Node& node) {
    if (std::ranges::any_of(node.outputs, [&](Symbol s) { return s != no_symbol && needed[s]; })) {
      mark(node.inputs);
      mark(node.captures);
    }
  });
  return needed;
}

}  // namespace

void check_finite(const Model& model, std::span<const Datum> inputs,
                  std::span<const Symbol> wanted) {
  const Module& module = model.module();
  const std::vector<bool> needed = needed_for(module, wanted);
  std::vector<Symbol> symbols;
  std::vector<const Node*> makers;
  for (const Node& node : module.graph.nodes) {
    for (const Symbol symbol : node.outputs) {
      if (symbol == no_symbol || !needed[symbol]) continue;
      symbols.push_back(symbol);
      makers.push_back(&node);
    }
  }
  std::vector<Datum> results(symbols.size());
  model.run(inputs, symbols, results);

  for (size_t i = 0; i < inputs.size(); ++i) {
    const Port& port = module.graph.inputs[i];
    if (const auto found = first_non_finite(inputs[i]); found && needed[port.symbol]) {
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
