#pragma once

#include <vector>

#include "runtime/model.h"

namespace foveal {

/// For each node of the main graph, whether the model's device runs it without the CPU's help: each
/// is compiled alone. A node that cannot be lowered without data is not held against the device.
std::vector<bool> supported_nodes(const Model& model);

}  // namespace foveal
