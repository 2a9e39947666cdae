#pragma once

#include <vector>

#include "backends/c/bands.h"

namespace foveal::c {

struct Arena {
  MemoryPlan plan;  ///< By buffer.
  std::vector<Band> bands;
};

/// Places the buffers, and tells each step how it has to run for that. With `keeps_apart`, a step's
/// parts may run in any order.
Arena lay_out(Schedule& schedule, bool keeps_apart);

}  // namespace foveal::c
