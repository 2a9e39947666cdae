#pragma once

#include "foveal/foveal.h"
#include "runtime/inspector.h"
#include "runtime/profiler.h"

namespace foveal::api {

/// One for each of the model's inputs.
std::vector<InputHint> hints_by_input(const foveal_model& model, const foveal_input_hint* hints,
                                      size_t count);

/// For `foveal_report_release`.
char* profile_report(const StepProfile& profile, int runs);

}  // namespace foveal::api
