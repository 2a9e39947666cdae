#pragma once

#include "ir/program.h"

namespace foveal {

/// Whether they are expanded from bytes or by a composite. A back end may keep such weights as they
/// are stored, if nothing is folded into them.
bool are_compressed(Value weights);

/// For a gather or a slice of some rows of a constant table of dequantized integers: the same
/// arithmetic on those rows alone, so that the table is never expanded. Otherwise no value.
Value gather_before_dequantizing(const Instruction& instruction, std::span<const Value> operands);

}  // namespace foveal
