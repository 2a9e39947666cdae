#pragma once

#include "ir/program.h"

namespace foveal::c {

/// With quantized layers in integers, which is all that changes the program's results.
Program in_integers(const Program& source);

/// Runs the portable passes and inlines composites, but for pools, branches and those that have a
/// scalar spelling.
Program legalize(const Program& source);

}  // namespace foveal::c
