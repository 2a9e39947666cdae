#pragma once

#include "backends/cpu/steps/geometry.h"

namespace foveal::cpu {

/// A convolution as one matrix product for each group, whose rows are the windows.
void add_direct_convolution(Builder& builder, const Group& group, const Geometry& geometry,
                            int64_t groups);

double direct_cycles(const Geometry& geometry, Precision precision);

}  // namespace foveal::cpu
