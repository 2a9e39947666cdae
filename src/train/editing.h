#pragma once

#include <string>
#include <vector>

#include "graph/graph.h"

/// Changes to a module before it is trained. They are part of the model that is saved.
namespace foveal::train {

/// Finds things in a module's main graph by their symbols.
class GraphIndex {
 public:
  explicit GraphIndex(const Module& module);

  /// Null if the symbol is not a constant, or is not made by a node.
  const Tensor* constant(Symbol symbol) const;
  const Node* producer(Symbol symbol) const;

 private:
  const Graph& graph_;
  std::vector<int> constants_;
  std::vector<int> producers_;
};

/// Whether the node is of one of `operators`, which are names separated by spaces.
bool is_one_of(const Node& node, std::string_view operators);
Symbol input_of(const Node& node, size_t index);
/// An integer attribute, or the fallback.
int64_t integer_of(const Node& node, std::string_view name, int64_t fallback);
Symbol add_symbol(Module& module, std::string name);

/// Exporters store equal weights once, such as the biases of a new network, which are all zero.
/// This gives each of them its own constant again.
void untie_weights(Module& module);

/// Gives the layer that makes `output` new, random weights for that many classes. Returns their
/// symbols.
std::vector<Symbol> replace_head(Module& module, Symbol output, int64_t classes, uint64_t seed);

}  // namespace foveal::train
