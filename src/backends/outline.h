#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "core/tensor.h"

namespace foveal {

/// What a plan made of its program. An *origin* is that of an instruction: a node's label.
struct PlanOutline {
  struct Kernel {
    std::string name;
    Type result;
    std::vector<const std::string*> origins;  ///< Of all the instructions that it computes.
  };
  /// What a profile times as one.
  struct Step {
    std::vector<Kernel> kernels;
    int threads = 1;
    bool is_on_device = false;
  };
  /// A part of the workspace, in use from step `first` to step `last`. If the plan has a device,
  /// it is the workspace there.
  struct Buffer {
    int64_t offset;
    int64_t bytes;
    int first;
    int last;
  };

  std::vector<Step> steps;
  std::vector<Buffer> buffers;
  /// What comes before the buffers: the threads' own scratch, and their bands of rows.
  int64_t scratch_bytes = 0;
  /// Of the instructions that need no kernel, as their values already lie where they should.
  std::vector<const std::string*> origins_in_place;
};

}  // namespace foveal
