#pragma once

#include "ir/program.h"

namespace foveal::c {

/// Runs the portable passes and inlines composites, but for pools, branches and those that have a
/// scalar spelling.
Program legalize(const Program& source);

}  // namespace foveal::c
