#pragma once

#include <vector>

#include "graph/graph.h"

/// Changes to a module before it is trained. They are part of the model that is saved.
namespace foveal::train {

/// Exporters store equal weights once, such as the biases of a new network, which are all zero.
/// This gives each of them its own constant again.
void untie_weights(Module& module);

/// Gives the layer that makes `output` new, random weights for that many classes. Returns their
/// symbols.
std::vector<Symbol> replace_head(Module& module, Symbol output, int64_t classes, uint64_t seed);

}  // namespace foveal::train
