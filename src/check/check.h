#pragma once

#include <string>
#include <vector>

#include "core/function_ref.h"

namespace foveal {

struct CaseResult {
  std::string name;
  std::vector<std::string> failures;
  /// The steps that the device left to the CPU, and why.
  std::vector<std::string> on_cpu;
};

/// Runs every case on the device of that id, and on the plain evaluator.
std::vector<CaseResult> check_device(const std::string& id,
                                     FunctionRef<void(size_t done, size_t total)> progress);

}  // namespace foveal
