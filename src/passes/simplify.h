#pragma once

#include "ir/program.h"

namespace foveal {

/// Folds padding and per-channel scales, such as batch norm's, into convolutions and products, and
/// puts spelled-out operations back together.
Program simplify(const Program& program);

}  // namespace foveal
