#include "core/cpu_count.h"

#include <sched.h>

#include <algorithm>
#include <fstream>

#include "core/arithmetic.h"
#include "core/limits.h"

namespace foveal {
namespace {

/// A group with no quota holds "max" (version 2) or -1 (version 1).
std::optional<int> own_quota(const std::string& directory) {
  int64_t quota = 0;
  int64_t period = 0;
  if (!(std::ifstream(directory + "/cpu.max") >> quota >> period)) {
    std::ifstream(directory + "/cpu.cfs_quota_us") >> quota;
    std::ifstream(directory + "/cpu.cfs_period_us") >> period;
  }
  if (quota <= 0 || period <= 0) return std::nullopt;
  return std::min<int64_t>(ceil_div(quota, period), limits::threads);
}

}  // namespace

std::optional<int> cpu_quota(const std::string& root, std::string group) {
  std::optional<int> tightest;
  while (true) {
    const std::optional<int> quota = own_quota(root + group);
    if (quota && (!tightest || quota < tightest)) tightest = quota;
    const size_t slash = group.rfind('/');
    if (slash == std::string::npos) return tightest;
    group.resize(slash);
  }
}

int available_cpus() {
  cpu_set_t mask;
  int cpus = sched_getaffinity(0, sizeof mask, &mask) == 0 ? CPU_COUNT(&mask) : limits::threads;

  // Each line is "id:controllers:group"; version 2 lists no controllers.
  std::ifstream groups("/proc/self/cgroup");
  std::string id;
  std::string controllers;
  std::string group;
  while (std::getline(std::getline(std::getline(groups, id, ':'), controllers, ':'), group)) {
    if (controllers.empty() || ("," + controllers + ",").find(",cpu,") != std::string::npos) {
      cpus = std::min(cpus, cpu_quota("/sys/fs/cgroup/" + controllers, group).value_or(cpus));
    }
  }
  return std::clamp(cpus, 1, limits::threads);
}

}  // namespace foveal
