#pragma once

#include <string>

#include "runtime/inspector.h"
#include "runtime/outliner.h"

namespace foveal::api {

/// As JSON text. `run` is empty if the model was not run.
std::string outline_report(const Model& model, const Inspection& inspection, const RunOutline& run);

}  // namespace foveal::api
