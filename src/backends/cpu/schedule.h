#pragma once

#include <vector>

#include "backends/cpu/steps.h"

namespace foveal::cpu {

/// One call of a kernel.
struct Task {
  const Kernel* kernel;
  const std::string* origin;
  size_t addresses;  ///< Where its operands start in `Schedule::addresses`.
  Band band;
  Share share;
};

/// Tasks that threads run without waiting for each other: each thread has a list of its own.
struct Phase {
  Range steps;
  std::vector<std::vector<Task>> shares;
};

/// Steps with their threads and addresses. The bases are the workspace, the inputs and the outputs,
/// in that order; a table of them comes first in the workspace.
struct Schedule {
  std::vector<Phase> phases;
  std::vector<Address> addresses;
  /// Of each buffer in the workspace; negative for one that lies elsewhere, or is a window.
  std::vector<int64_t> offsets;
  /// Where the first thread's own memory starts in the workspace, and how much each one has.
  int64_t own_memory = 0;
  int64_t own_bytes = 0;
  int64_t workspace_bytes = 0;
};

Schedule make_schedule(const Steps& steps, int inputs, int outputs, int threads);

}  // namespace foveal::cpu
