#pragma once

#include <cstddef>
#include <span>

#include "graph/graph.h"

namespace foveal {

/// Whether `bytes` carry TFLite's identifier.
bool is_tflite(std::span<const std::byte> bytes);

/// Reads the first subgraph, and those that it calls. The weights stay in the file.
Module read_tflite(const std::shared_ptr<const MappedFile>& file);

/// Reads a copy of `bytes`.
Module read_tflite(std::span<const std::byte> bytes);

}  // namespace foveal
