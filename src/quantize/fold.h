#pragma once

#include "graph/graph.h"

namespace foveal::quantizer {

/// Moves the batch norms, and the scales and shifts by channel, that follow a Conv or Gemm into
/// its weights and bias.
Module fold_into_layers(const Module& module);

}  // namespace foveal::quantizer
