#pragma once

#include "backends/cpu/builder.h"

namespace foveal::cpu {

// For a transform of float32, complex or real.
/// Long signals that are too few to fill a vector are left to the plain evaluator.
bool has_fft_kernel(const Instruction& transform);
void add_fft(Builder& builder, Id id);

}  // namespace foveal::cpu
