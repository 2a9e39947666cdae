#pragma once

#include "backends/cpu/integer_packing.h"
#include "backends/cpu/steps/integer_operands.h"

namespace foveal::cpu {

/// For an ungrouped convolution of bytes. False if the direct one is quicker, or it does not apply.
bool try_integer_winograd(Builder& builder, const Group& group, const Geometry& geometry,
                          const WeightBytes& bytes);

}  // namespace foveal::cpu
