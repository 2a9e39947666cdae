#pragma once

#include "backends/cpu/builder.h"

namespace foveal::cpu {

/// For a group whose head `has_integer_kernel`.
void add_on_bytes(Builder& builder, const Group& group);

}  // namespace foveal::cpu
