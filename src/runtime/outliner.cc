#include "runtime/outliner.h"

#include "core/float_mode.h"
#include "runtime/coverage.h"

namespace foveal {
namespace {

class OutliningBackend final : public Backend {
 public:
  OutliningBackend(Backend& backend, std::vector<StageOutline>& stages)
      : backend_(backend), stages_(stages) {}

  std::unique_ptr<Plan> compile(Program program) override {
    StageOutline& stage = stages_.emplace_back();
    std::unique_ptr<Plan> plan = compile_and_outline(backend_, std::move(program), stage.plan);
    stage.device = plan->device();
    stage.workspace_bytes =
        stage.device != nullptr ? plan->device_bytes() : plan->workspace_bytes();
    stage.placements = plan->placements();
    return plan;
  }

 private:
  Backend& backend_;
  std::vector<StageOutline>& stages_;
};

}  // namespace

RunOutline outline_run(const Model& model, std::span<const Datum> inputs, int runs) {
  RunOutline outline{.profile = profile_steps(model, inputs, runs)};
  Profile steps;
  OutliningBackend backend(model.backend(), outline.stages);
  StageCache no_stages;
  RunMemory memory;
  std::vector<Datum> outputs(model.output_symbols().size());
  const FloatMode float_mode;
  StagedRun(model.module(), backend, no_stages, memory, &steps)
      .run(inputs, model.output_symbols(), outputs, nullptr);
  // A branch on random numbers may have gone another way; the times are matched by place.
  outline.profile.median_microseconds.resize(steps.size());
  outline.profile.last_run = std::move(steps);
  return outline;
}

}  // namespace foveal
