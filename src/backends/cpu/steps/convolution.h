#pragma once

#include "backends/cpu/builder.h"

namespace foveal::cpu {

/// Chooses among the convolution kernels, for a float32 convolution or a product by constant
/// weights.
void add_convolution(Builder& builder, const Group& group);

}  // namespace foveal::cpu
