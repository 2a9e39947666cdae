#pragma once

#include "backends/backend.h"
#include "backends/outline.h"

namespace foveal {

/// Compiles `program`, and outlines the plan. Rewrites leave only one origin on what they put
/// together, so the others are traced to the kernels that do their work, and added to those.
std::unique_ptr<Plan> compile_and_outline(Backend& backend, Program program, PlanOutline& outline);

}  // namespace foveal
