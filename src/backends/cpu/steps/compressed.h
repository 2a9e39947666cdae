#pragma once

#include "backends/cpu/steps/geometry.h"

namespace foveal::cpu {

/// Adds an ungrouped convolution or product whose weights stay compressed in memory. False, with
/// nothing added, if they are not stored in a form that the kernel reads.
bool try_to_add_compressed_layer(Builder& builder, const Group& group, const Geometry& geometry);

}  // namespace foveal::cpu
