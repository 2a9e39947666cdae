#pragma once

#include <optional>

#include "ir/program.h"

/// Products of 8-bit integers run on the float32 kernels, in runs of channels that are short enough
/// for every sum to be exact.
namespace foveal::cpu {

/// How large its elements can be, if they are known to be whole numbers. Kernels must not round
/// products by such weights in any way that a plain sum does not.
std::optional<double> whole_number_bound(const Program& program, Id id);

/// How many channels of an int32 dot or conv can be summed exactly in float32; 0 if that is not
/// known.
int64_t exact_channels(const Program& program, const Instruction& product);

Value product_in_floats(const Instruction& product, Value x, Value weights, int64_t channels);

}  // namespace foveal::cpu
