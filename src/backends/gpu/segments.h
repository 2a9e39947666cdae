#pragma once

#include <vector>

#include "backends/gpu/kernels/target.h"

namespace foveal::gpu {

/// Instructions that run in one place, one after another. Ids are those of the whole program.
struct Segment {
  bool is_on_device;
  std::vector<Id> inputs = {};
  std::vector<Id> outputs = {};
  /// What keeps it on the CPU.
  std::vector<Placement> obstacles = {};
};

/// Divides a legalised program between the device and the CPU, in as few turns as it can. Every
/// output of the program is one of a segment.
std::vector<Segment> find_segments(const Program& program, const Target& target);

}  // namespace foveal::gpu
