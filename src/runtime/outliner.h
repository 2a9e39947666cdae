#pragma once

#include <span>
#include <vector>

#include "backends/outline.h"
#include "runtime/profiler.h"

namespace foveal {

struct StageOutline {
  int64_t workspace_bytes = 0;  ///< On the device, if there is one.
  const Device* device = nullptr;
  std::vector<Placement> placements;
  PlanOutline plan;
};

struct RunOutline {
  std::vector<StageOutline> stages;
  StepProfile profile;  ///< Of the steps of all stages, one after another.
};

/// Plans the model afresh for those inputs, to see what becomes of its nodes, and times the steps.
RunOutline outline_run(const Model& model, std::span<const Datum> inputs, int runs);

}  // namespace foveal
