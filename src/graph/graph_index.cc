#include "graph/graph_index.h"

namespace foveal {

GraphIndex::GraphIndex(const Module& module)
    : module_(module),
      constants_(module.symbol_names.size(), -1),
      producers_(constants_.size(), -1) {
  for (int index = 0; const auto& [symbol, tensor] : module_.graph.constants)
    constants_[symbol] = index++;
  for (int index = 0; index < std::ssize(nodes()); ++index) {
    for (const Symbol symbol : nodes()[index].outputs) {
      if (symbol != no_symbol) producers_[symbol] = index;
    }
  }
}

const Tensor* GraphIndex::constant(Symbol symbol) const {
  if (symbol == no_symbol || symbol >= std::ssize(constants_)) return nullptr;
  return constants_[symbol] >= 0 ? &module_.graph.constants[constants_[symbol]].second : nullptr;
}

const Node* GraphIndex::producer(Symbol symbol) const {
  if (symbol == no_symbol || symbol >= std::ssize(producers_)) return nullptr;
  return producers_[symbol] >= 0 ? &nodes()[producers_[symbol]] : nullptr;
}

}  // namespace foveal
