#pragma once

#include "backends/cpu/steps/geometry.h"

namespace foveal::cpu {

/// A 3 x 3 or 3 x 1 convolution, in tiles of `shape`.
void add_winograd(Builder& builder, const Group& group, const Geometry& geometry,
                  WinogradShape shape);

double winograd_cycles(const Geometry& geometry, WinogradShape shape, Precision precision);

}  // namespace foveal::cpu
