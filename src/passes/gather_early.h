#pragma once

#include "ir/program.h"

namespace foveal {

/// For a gather or a slice of some rows of a constant table of dequantized integers: the same
/// arithmetic on those rows alone, so that the table is never expanded. Otherwise no value.
Value gather_before_dequantizing(const Instruction& instruction, std::span<const Value> operands);

}  // namespace foveal
