#pragma once

#include "backends/cpu/builder.h"

namespace foveal::cpu {

/// Adds the steps that compute the builder's program, which has been through `legalize`.
void choose_steps(Builder& builder);

}  // namespace foveal::cpu
