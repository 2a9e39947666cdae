#pragma once

#include "backends/cpu/builder.h"

namespace foveal::cpu {

/// Resampling along one axis, or resampling or gathering along two neighbours.
void add_resize(Builder& builder, const Group& group);

}  // namespace foveal::cpu
