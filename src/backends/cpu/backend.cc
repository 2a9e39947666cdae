#include "backends/cpu/backend.h"

#include "backends/cpu/plan.h"

namespace foveal::cpu {
namespace {

class CpuBackend final : public Backend {
 public:
  explicit CpuBackend(BackendOptions options)
      : threads_(options.threads),
        precision_(options.precision),
        weights_(std::move(options.files), threads_, options.cache_dir) {}

  std::unique_ptr<Plan> compile(Program program) override {
    return std::make_unique<CpuPlan>(std::move(program),
                                     PlanOptions{threads_, &weights_, precision_});
  }

 private:
  int threads_;
  Precision precision_;
  WeightStore weights_;
};

}  // namespace

std::unique_ptr<Backend> make_backend(BackendOptions options) {
  // A CPU or a FOVEAL_CPU_TARGET that will not do is refused as the model loads.
  target();
  return std::make_unique<CpuBackend>(std::move(options));
}

}  // namespace foveal::cpu
