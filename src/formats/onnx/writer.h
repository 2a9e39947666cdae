#pragma once

#include <string>

#include "graph/graph.h"

namespace foveal {

/// Writes a module whose nodes are public operators, by atomic rename. They go in the `foveal`
/// domain, with every attribute spelt out, so that a file does not depend on today's defaults.
void write_onnx(const Module& module, const std::string& path);

}  // namespace foveal
