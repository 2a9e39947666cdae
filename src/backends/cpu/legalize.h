#pragma once

#include "ir/program.h"

namespace foveal::cpu {

/// Restates what the kernels lack in terms of what they have. Afterwards every composite has a
/// kernel for its types and axes, every float32 convolution has at most two spatial axes and no
/// input dilation, and every reduction is over neighbouring axes. Products of 8-bit integers are on
/// bytes where a kernel takes them, and otherwise in floats.
/// With `folds_constants`, composites that are constant stay as they are.
Program legalize(Program program, bool folds_constants);

}  // namespace foveal::cpu
