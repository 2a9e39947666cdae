#include "graph/captures.h"

#include <algorithm>

namespace foveal {

void add_captures(const Graph& graph, Symbol first, std::vector<Symbol>& captures) {
  const auto add = [&](Symbol symbol) {
    if (symbol != no_symbol && symbol < first) captures.push_back(symbol);
  };
  for (const Node& node : graph.nodes) {
    std::ranges::for_each(node.inputs, add);
    std::ranges::for_each(node.captures, add);
  }
  for (const Port& port : graph.outputs) add(port.symbol);
  std::ranges::sort(captures);
  captures.erase(std::unique(captures.begin(), captures.end()), captures.end());
}

}  // namespace foveal
