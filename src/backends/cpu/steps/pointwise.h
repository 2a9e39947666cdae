#pragma once

#include "backends/cpu/builder.h"

namespace foveal::cpu {

/// One pass over memory for a whole group of pointwise instructions.
void add_pointwise(Builder& builder, const Group& group);

}  // namespace foveal::cpu
