#include <array>

#include "api/boundary.h"
#include "backends/cpu/target.h"
#include "core/thread_pool.h"

using namespace foveal;

namespace {

constexpr auto devices = std::to_array<foveal_device>({
    {"cpu", "tuned kernels on the processor"},
    {"reference", "the plain evaluator: slow, for checking results"},
});

}  // namespace

const char* foveal_version() { return FOVEAL_VERSION; }

foveal_status foveal_cpu_target(const char** name) {
  return api::give(name, [] {
    static const std::string target(cpu::target_name());
    return target.c_str();
  });
}

size_t foveal_device_count() { return devices.size(); }

const foveal_device* foveal_device_at(size_t index) {
  return index < devices.size() ? &devices[index] : nullptr;
}

int foveal_threads() {
  int threads = 1;
  api::guarded([&] { threads = default_threads(); });
  return threads;
}

foveal_status foveal_set_threads(int threads) {
  return api::guarded([&] { set_default_threads(threads); });
}
