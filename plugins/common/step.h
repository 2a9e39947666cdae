#pragma once

#include <algorithm>
#include <array>
#include <span>
#include <string>
#include <vector>

#include "foveal/backend.h"

namespace foveal::plugin {

/// Where an array lies.
struct Place {
  bool is_given;  ///< False for an optional operand that is left out.
  size_t buffer;
  int64_t offset;
};

/// What is needed to launch a step, kept beyond the call that describes it.
struct Step {
  explicit Step(const foveal_step& step) : name(step.name) {
    for (const auto arrays :
         {std::span(step.inputs, step.input_count), std::span(step.outputs, step.output_count)}) {
      for (const foveal_step_array& array : arrays) {
        places.push_back({array.dtype != FOVEAL_UNKNOWN_DTYPE, array.buffer, array.offset});
      }
    }
    std::ranges::copy(step.groups, groups.begin());
    std::ranges::copy(step.group_size, group_size.begin());
  }

  /// Of a kernel. Neither vendor launches an empty grid.
  bool is_empty() const { return std::ranges::count(groups, 0U) > 0; }

  std::string name;
  std::vector<Place> places;  ///< The inputs, then the outputs.
  std::array<uint32_t, 3> groups{};
  std::array<uint32_t, 3> group_size{};
};

}  // namespace foveal::plugin
