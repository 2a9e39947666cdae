#include "backends/gpu/backend.h"

#include <filesystem>

#include "backends/gpu/plan.h"

namespace foveal::gpu {
namespace {

class GpuBackend final : public Backend {
 public:
  GpuBackend(const devices::Accelerator& device, const cpu::BackendOptions& options,
             const foveal_device_traits& traits)
      : resources_{device,
                   Target(traits, options.precision),
                   cpu::make_backend(options),  // It makes the folder.
                   options.cache_dir.empty() ? "" : std::filesystem::absolute(options.cache_dir),
                   WeightStore(device, options.files),
                   ContextPool(device)} {}

  std::unique_ptr<Plan> compile(Program program) override {
    return std::make_unique<GpuPlan>(program, resources_);
  }

 private:
  Resources resources_;
};

}  // namespace

std::unique_ptr<Backend> make_backend(const Device& device, const cpu::BackendOptions& options) {
  return make_backend(device, options, devices::accelerator_of(device).traits());
}

std::unique_ptr<Backend> make_backend(const Device& device, const cpu::BackendOptions& options,
                                      const foveal_device_traits& traits) {
  return std::make_unique<GpuBackend>(devices::accelerator_of(device), options, traits);
}

}  // namespace foveal::gpu
