#pragma once

#include <memory>

#include "backends/backend.h"
#include "backends/cpu/builder.h"
#include "backends/cpu/schedule.h"
#include "core/float_mode.h"
#include "core/stop_signal.h"

namespace foveal::cpu {

class CpuPlan final : public Plan {
 public:
  CpuPlan(Program program, const PlanOptions& options);

  int64_t workspace_bytes() const override { return schedule_.workspace_bytes; }
  int64_t weight_bytes() const override;
  int64_t multiply_adds() const;
  bool can_overwrite(int input, int output) const override;
  void outline(PlanOutline& outline) const override;

  void prepare() override;
  void run(std::span<const void* const> inputs, std::span<void* const> outputs,
           std::byte* workspace, Profile* profile) const override;

 private:
  void run_share(const Phase& phase, int share, std::byte* workspace, FloatMode& mode,
                 StopSignal* stop) const;
  StepTime describe(const Phase& phase) const;

  Steps steps_;
  Schedule schedule_;
  std::vector<std::pair<int, int>> overwrites_;

  // Until it is prepared.
  WeightStore* weights_;
  std::unique_ptr<const Program> program_;
  std::vector<WeightRequest> requests_;
};

}  // namespace foveal::cpu
