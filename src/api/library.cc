#include "api/boundary.h"
#include "backends/cpu/target.h"
#include "core/thread_pool.h"

using namespace foveal;

const char* foveal_version() { return FOVEAL_VERSION; }

foveal_status foveal_cpu_target(const char** name) {
  return api::give(name, [] {
    static const std::string target(cpu::target_name());
    return target.c_str();
  });
}

int foveal_threads() {
  int threads = 1;
  api::guarded([&] { threads = default_threads(); });
  return threads;
}

foveal_status foveal_set_threads(int threads) {
  return api::guarded([&] { set_default_threads(threads); });
}
