#pragma once

#include "graph/graph.h"

namespace foveal::onnx {

/// Puts each node after those whose outputs it reads, and otherwise keeps their order. A cycle is
/// an error that names its nodes. The nodes' outputs are symbols from `first` up to `end`.
void sort_nodes(std::vector<Node>& nodes, Symbol first, Symbol end);

}  // namespace foveal::onnx
