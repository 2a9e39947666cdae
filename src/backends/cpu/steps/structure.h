#pragma once

#include "backends/cpu/builder.h"

namespace foveal::cpu {

void add_loop(Builder& builder, Id id);
/// For whatever has no tuned kernel.
void add_evaluated(Builder& builder, Id id);

}  // namespace foveal::cpu
