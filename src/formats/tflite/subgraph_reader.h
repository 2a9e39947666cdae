#pragma once

#include "formats/tflite/flatbuffer.h"
#include "graph/graph.h"

namespace foveal::tflite {

/// Fills `module` from the file's first subgraph. `owner` keeps the file's bytes alive.
void read_subgraphs(FlatFile& file, std::shared_ptr<const void> owner, Module& module);

}  // namespace foveal::tflite
