#pragma once

#include <span>

#include "runtime/model.h"

namespace foveal {

/// Computes everything that `wanted` depend on, and throws at the first NaN or infinity, naming the
/// input or the node that it came from. A node with subgraphs counts as one.
void check_finite(const Model& model, std::span<const Datum> inputs,
                  std::span<const Symbol> wanted);

}  // namespace foveal
