#pragma once

#include <vector>

#include "backends/cpu/steps.h"

namespace foveal::cpu {

/// Steps that run as one phase: a single step, or several in bands.
struct Chain {
  Range steps;
  int threads = 1;
  int64_t bands = 1;  ///< For each thread.
};

/// Cuts the steps into the chains, and gives each the threads, that the cost model likes best.
std::vector<Chain> find_chains(const Steps& steps, const BufferUses& uses, int threads);

}  // namespace foveal::cpu
