#pragma once

#include "ir/program.h"

namespace foveal {

/// If `value` ends a spelled-out SiLU, GELU, hard swish, normalisation or attention, the same as
/// one operation; otherwise no value.
Value recognize(Value value);

/// Whether `operand` has one element for each index of the last axis of `result`, or one for all.
bool is_per_channel(const Shape& operand, const Shape& result);

}  // namespace foveal
