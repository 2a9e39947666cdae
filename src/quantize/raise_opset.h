#pragma once

#include "graph/graph.h"

namespace foveal::quantizer {

/// The same model in `opset`, unless it has that or a later one. Throws, naming the node, if an
/// operator changed its meaning on the way and there is no rewrite for it.
Module raise_opset(const Module& module, int opset);

}  // namespace foveal::quantizer
