#pragma once

#include <string>

#include "backends/devices/accelerator.h"
#include "backends/gpu/kernels/target.h"

namespace foveal::gpu {

/// Runs the shared passes, and restates what it can as named operations and as what kernels take.
Program legalize(const Program& program, const devices::Accelerator& device, const Target& target);

/// Why the device cannot run an instruction of a legalised program; empty if it can.
std::string obstacle_to(const Target& target, const Program& program, Id id);

}  // namespace foveal::gpu
