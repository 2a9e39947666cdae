#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "backends/gpu/steps.h"

namespace foveal::gpu {

/// A value that enters or leaves a segment.
struct Crossing {
  int64_t bytes;
  int input = -1;  ///< Which of the program's inputs it is, if it is one.
  bool is_from_cpu = false;
  std::optional<Place> place = {};
  /// In the host's workspace, if the CPU reads or writes it.
  int64_t host_offset = 0;
};

/// Either steps that go to the device together, or a plan for the CPU. Lists are of crossings.
struct Leg {
  /// Moved to where it runs, first.
  std::vector<int> arrivals = {};

  size_t first_step = 0;
  size_t end_step = 0;
  /// Its arrivals are uploaded while the leg before it computes.
  bool overlaps = false;

  std::unique_ptr<Plan> plan = {};
  std::vector<int> inputs = {};
  std::vector<int> outputs = {};
};

/// What a run does, and where all its arrays lie.
struct Schedule {
  /// For a legalised program.
  Schedule(const Program& program, const Target& target, WeightStore& weights, Backend& cpu);

  StepList list;
  std::vector<Leg> legs;
  std::vector<Crossing> crossings;
  std::vector<int> outputs;
  std::vector<Placement> placements;

  int64_t device_bytes = 0;
  // The host's workspace holds crossings, and then these.
  int64_t checks_offset = 0;
  int64_t pointers_offset = 0;  ///< For the arrays of a CPU plan.
  int64_t plan_offset = 0;
  int64_t host_bytes = 0;
};

}  // namespace foveal::gpu
