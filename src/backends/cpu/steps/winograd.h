#pragma once

#include "backends/cpu/steps/geometry.h"

namespace foveal::cpu {

/// A 3 x 3 convolution in tiles of `size` x `size` outputs.
void add_winograd(Builder& builder, const Group& group, const Geometry& geometry, int size);

double winograd_cycles(const Geometry& geometry, int size);

}  // namespace foveal::cpu
