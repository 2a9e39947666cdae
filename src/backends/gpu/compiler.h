#pragma once

#include <optional>
#include <string>
#include <vector>

#include "backends/gpu/schedule.h"

namespace foveal::gpu {

/// What the device holds of a plan.
struct Compiled {
  std::vector<std::shared_ptr<const devices::Buffer>> weights;
  /// For each leg that has steps on the device.
  std::vector<std::optional<devices::Executable>> executables;
};

/// Compiles the legs of a schedule whose weights are filled. With a `cache_dir`, which must exist,
/// what the device's compiler makes is kept there.
Compiled compile_legs(Schedule& schedule, const devices::Accelerator& device, const Target& target,
                      const std::string& cache_dir);

}  // namespace foveal::gpu
