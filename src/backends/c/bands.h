#pragma once

#include <map>
#include <span>
#include <vector>

#include "backends/c/schedule.h"

namespace foveal::c {

/// Consecutive steps that take turns row by row, so that what only they read never exists whole.
/// Nothing is computed twice.
struct Band {
  /// A step makes its row r at tick r * period + delay.
  struct Timing {
    int64_t period = 1;
    int64_t delay = 0;
  };

  int first;
  std::vector<Timing> timings;   ///< For each action from `first` on.
  std::map<size_t, Ring> rings;  ///< By buffer.

  int last() const { return first + static_cast<int>(timings.size()) - 1; }
};

/// As few steps in bands as bring the peak of memory to its lowest. `lifetimes` are by buffer, and
/// `shared` says what single steps can do instead.
std::vector<Band> find_bands(const Schedule& schedule, std::span<const Lifetime> lifetimes,
                             std::span<const SharedBlocks> shared);

}  // namespace foveal::c
