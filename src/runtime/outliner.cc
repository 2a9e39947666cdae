#include "runtime/outliner.h"

#include "core/float_mode.h"
#include "runtime/coverage.h"

namespace foveal {
namespace {

/// A stage runs as soon as it is compiled, so the steps so far say where its own will start.
class OutliningBackend final : public Backend {
 public:
  OutliningBackend(Backend& backend, const Profile& steps, std::vector<StageOutline>& stages)
      : backend_(backend), steps_(steps), stages_(stages) {}

  std::unique_ptr<Plan> compile(Program program) override {
    StageOutline& stage = stages_.emplace_back(StageOutline{.first_step = steps_.size()});
    std::unique_ptr<Plan> plan = compile_and_outline(backend_, std::move(program), stage.plan);
    stage.workspace_bytes = plan->workspace_bytes();
    stage.device = plan->device();
    stage.placements = plan->placements();
    return plan;
  }

 private:
  Backend& backend_;
  const Profile& steps_;
  std::vector<StageOutline>& stages_;
};

}  // namespace

RunOutline outline_run(const Model& model, std::span<const Datum> inputs, int runs) {
  RunOutline outline{.profile = profile_steps(model, inputs, runs)};
  Profile steps;
  OutliningBackend backend(model.backend(), steps, outline.stages);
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
