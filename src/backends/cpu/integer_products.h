#pragma once

#include "ir/program.h"

/// Products of 8-bit integers that the integer kernels do not take run on the float32 ones, in runs
/// of channels that are short enough for every sum to be exact.
namespace foveal::cpu {

/// How many channels of an int32 dot or conv can be summed exactly in float32; 0 if that is not
/// known.
int64_t exact_channels(const Program& program, const Instruction& product);

Value product_in_floats(const Instruction& product, Value x, Value weights, int64_t channels);

}  // namespace foveal::cpu
