#pragma once

#include <span>
#include <vector>

#include "runtime/model.h"

namespace foveal {

struct StepProfile {
  Profile last_run;
  std::vector<double> median_microseconds;  ///< For each of its steps.
};

/// Warms the model up, then times each step of `runs` runs.
StepProfile profile_steps(const Model& model, std::span<const Datum> inputs, int runs);

}  // namespace foveal
