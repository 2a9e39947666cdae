#pragma once

#include "backends/cpu/builder.h"

namespace foveal::cpu {

/// Its output may be the very memory of an input.
inline constexpr std::string_view pointwise_kernel_name = "pointwise";

/// One pass over memory for a whole group of pointwise instructions.
void add_pointwise(Builder& builder, const Group& group);

}  // namespace foveal::cpu
