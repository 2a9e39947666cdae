#pragma once

#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "backends/gpu/kernels/writer.h"
#include "backends/gpu/operations.h"
#include "backends/gpu/weights.h"

namespace foveal::gpu {

/// Memory on the device that is placed as a whole: a weight, or a part of the workspace.
struct Block {
  int64_t bytes;
  /// 0 is the workspace, and weight i is buffer i + 1.
  size_t buffer = 0;
  int64_t offset = 0;  ///< Known once the workspace is laid out.
};

/// Where a dense array lies.
struct Place {
  Type type;
  int block = 0;
  int64_t offset = 0;  ///< Within the block.
};

/// One launch of a kernel, or one named operation.
struct DeviceStep {
  std::shared_ptr<const Kernel> kernel;
  std::shared_ptr<const Operation> operation;
  std::vector<Place> inputs;
  std::vector<Place> outputs;
  const std::string* origin;
  Type result;
  /// The value that it helps to compute.
  const Program* program;
  Id root;

  std::string name() const { return kernel ? kernel->name : std::string(operation->name()); }
  int64_t multiply_adds() const {
    return kernel ? kernel->multiply_adds : operation->multiply_adds;
  }
};

/// Fuses the programs that a device runs, and lists their steps and the blocks that those touch.
class StepList {
 public:
  /// The block of an int64 for each of `checks`, which is 0 unless that failed.
  static constexpr int check_block = 0;

  StepList(const Target& target, WeightStore& store)
      : spelling(target.spelling()), target_(target), store_(store) {}

  Place new_place(const Type& type);
  /// Adds the steps of a legalised program. Gives the places of its outputs.
  std::vector<Place> add(const std::shared_ptr<const Program>& program,
                         std::span<const Place> inputs);

  /// Of the instructions that a step computes; and of the concats whose parts need no copy.
  std::vector<const std::string*> origins_of(const DeviceStep& step) const;
  std::vector<const std::string*> origins_in_place() const;

  std::vector<DeviceStep> steps;
  std::vector<Block> blocks{{0}};
  std::vector<WeightRequest> weights;
  std::vector<IndexCheck> checks;
  /// Has the helpers that the kernels call.
  loops::Spelling spelling;

 private:
  /// Memory that starts so many bytes into that of another value.
  struct Part {
    Id whole;
    int64_t offset;
  };
  /// A program, fused and written. The body of a loop is added once for each trip.
  struct Unit {
    std::shared_ptr<const Program> program;
    loops::Fusion fusion;
    /// The parts of concats that are computed in place.
    std::map<Id, Part> homes = {};
    std::map<Id, std::shared_ptr<const KernelStep>> steps = {};

    /// For a view that needs no copy.
    std::optional<Part> alias_of(Id id) const;
    void find_homes(Id concat);
  };
  class Instance;

  const Unit& unit_of(const std::shared_ptr<const Program>& program);
  KernelStep write_step(const Unit& unit, Id root);
  Place weight(const std::shared_ptr<const Program>& program, Id id);
  Place check_place(const IndexCheck& check);
  std::vector<Place> add_loop(const Instruction& instruction, std::vector<Place> operands);

  const Target& target_;
  WeightStore& store_;
  std::map<const Program*, Unit> units_;
  std::map<Fingerprint, int> weight_blocks_;
};

}  // namespace foveal::gpu
