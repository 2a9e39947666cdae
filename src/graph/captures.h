#pragma once

#include "graph/graph.h"

namespace foveal {

/// Adds to `captures` the symbols below `first` that `graph` reads.
void add_captures(const Graph& graph, Symbol first, std::vector<Symbol>& captures);

}  // namespace foveal
