#pragma once

#include "ir/program.h"

/// A host function cannot be compared with another, and may give something new each time. So work
/// that holds one is never folded, shared or repeated.
namespace foveal {

/// Whether it is a host function, or a loop that needs one.
bool calls_host(const Instruction& instruction);
/// Whether its outputs need one.
bool calls_host(const Program& program);

}  // namespace foveal
