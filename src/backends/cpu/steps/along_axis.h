#pragma once

#include "backends/cpu/builder.h"

namespace foveal::cpu {

// For any element type that C++ has.
void add_top_k(Builder& builder, Id id);
void add_cumulative(Builder& builder, Id id);

}  // namespace foveal::cpu
