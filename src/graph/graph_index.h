#pragma once

#include <vector>

#include "graph/graph.h"

namespace foveal {

/// Finds things in a module's main graph by their symbols. The module must outlive this, and may
/// gain constants meanwhile.
class GraphIndex {
 public:
  explicit GraphIndex(const Module& module);

  const Module& module() const { return module_; }
  const std::vector<Node>& nodes() const { return module_.graph.nodes; }
  /// Null if the symbol is not a constant, or is not made by a node.
  const Tensor* constant(Symbol symbol) const;
  const Node* producer(Symbol symbol) const;

 private:
  const Module& module_;
  std::vector<int> constants_;
  std::vector<int> producers_;
};

}  // namespace foveal
