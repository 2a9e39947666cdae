#pragma once

#include "runtime/profiler.h"

namespace foveal::api {

/// For `foveal_report_release`.
char* profile_report(const StepProfile& profile, int runs);

}  // namespace foveal::api
