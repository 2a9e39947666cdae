#pragma once

#include "backends/c/step.h"

namespace foveal::c {

/// The function for a stored value other than a loop or a branch.
Step write_step(const Unit& unit, Id root, loops::Spelling& spelling, const Placement& placement,
                bool openmp);

/// Whether `write_step` has C for that host function.
bool has_c_version(const prim::Host& host);

}  // namespace foveal::c
