#pragma once

#include "builder/graph_builder.h"

namespace foveal {

/// The finished module, with ONNX's own operators for the common float32 layers of its main graph,
/// so that the quantizer and other runtimes know them. A node with an option that ONNX lacks stays.
Module in_standard_form(const GraphBuilder& builder);

}  // namespace foveal
