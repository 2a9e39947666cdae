#pragma once

#include <cstdint>

#include "core/dtype.h"

namespace foveal {

/// Converts `count` numbers. Floats round to nearest and integers wrap. A float becomes an integer
/// by truncation, saturating at the range of 32 or 64 bits, with NaN as 0.
void convert(DType from, const void* source, DType to, void* target, int64_t count);

}  // namespace foveal
