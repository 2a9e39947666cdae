#pragma once

#include "ops/movement.h"

namespace foveal::ops {

/// Which element of `extent` stands at `index`, which may lie outside them.
int64_t padding_source(int64_t index, int64_t extent, PadMode mode);

}  // namespace foveal::ops
