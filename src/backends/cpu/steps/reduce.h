#pragma once

#include "backends/cpu/builder.h"

namespace foveal::cpu {

/// For a reduction over neighbouring axes, with the pointwise instructions that come before it in
/// the group.
void add_reduction(Builder& builder, const Group& group);

}  // namespace foveal::cpu
