#pragma once

#include <optional>
#include <string>

namespace foveal {

/// The number of CPUs that this process can keep busy: its affinity mask, within its CPU quota.
int available_cpus();

/// The tightest CPU quota, rounded up, on the control group at `group` below `root` or above it.
std::optional<int> cpu_quota(const std::string& root, std::string group);

}  // namespace foveal
