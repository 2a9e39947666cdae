#pragma once

#include "ir/program.h"

namespace foveal::c {

/// If `call` is a fixed-point rescaling by constants that one 32-bit product and one 32-bit shift
/// can do, the same on `operands` as a scalar function; otherwise no value. The bits are the same.
Value spelled_rescaling(const Instruction& call, std::span<const Value> operands);

}  // namespace foveal::c
