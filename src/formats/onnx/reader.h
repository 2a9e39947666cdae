#pragma once

#include <string>

#include "formats/onnx/external_data.h"
#include "graph/graph.h"

namespace foveal {

/// The weights stay where they are, in `model` and in the external data. `name` is for errors.
Module read_onnx(std::string name, const HeldBytes& model, onnx::ExternalData& external);

}  // namespace foveal
