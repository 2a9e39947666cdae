#pragma once

#include "backends/cpu/kernels/window.h"

namespace foveal::cpu {

/// The quickest way through the common square depthwise and grouped windows. False, with nothing
/// done, for any other job. `scratch` has the size of an input row.
bool try_square_depthwise(const WindowJob& job, float* scratch);

}  // namespace foveal::cpu
