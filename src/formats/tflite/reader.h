#pragma once

#include <cstddef>
#include <span>
#include <string>

#include "formats/model_source.h"
#include "graph/graph.h"

namespace foveal {

/// Whether `bytes` carry TFLite's identifier.
bool is_tflite(std::span<const std::byte> bytes);

/// Reads the first subgraph, and those that it calls. The weights stay in `model`.
Module read_tflite(std::string name, const HeldBytes& model);

}  // namespace foveal
