#pragma once

#include "backends/cpu/builder.h"

namespace foveal::cpu {

/// False, with nothing added, if the transforms are too few or too long to run side by side.
bool try_to_add_fft(Builder& builder, Id id);

}  // namespace foveal::cpu
