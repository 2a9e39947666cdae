#pragma once

#include <optional>

#include "backends/cpu/builder.h"
#include "backends/cpu/steps/routine.h"
#include "backends/cpu/walk.h"

namespace foveal::cpu {

/// Pointwise instructions of one shape, as *stages* that run on one block at a time, small enough
/// to stay in L1. An operand that is not dense within the block is copied to a slot of scratch
/// memory first.
class PointwiseChain {
 public:
  /// The last of the `members` is the result, which lies as `output`.
  PointwiseChain(Builder& builder, std::span<const Id> members, const Layout& output,
                 Routine::Traffic traffic);

  /// These must be the first operands of the step.
  const std::vector<Place>& inputs() const { return inputs_; }
  double cycles() const { return cycles_; }
  int64_t scratch_bytes() const { return scratch_bytes_; }

  /// Computes some `elements`, counted in row-major order. Element 0 belongs at `output`.
  void run(const Work& work, Range elements, std::byte* output) const;

 private:
  /// A routine, or a loop for one instruction. Values are numbered with the inputs first.
  struct Stage {
    std::optional<Routine> routine;
    ScalarLoop loop = nullptr;  ///< Null for a cast that `convert` does.
    DType from = DType::f32;
    DType to = DType::f32;
    std::vector<Id> values;  ///< The routine's arrays, or the loop's operands and then its result.
  };
  /// An operand that is worth prefetching.
  struct Streamed {
    size_t value;
    size_t distance;    ///< In bytes, to the block after next.
    size_t part_bytes;  ///< Of a block, for each stage.
  };

  static std::vector<Stage> stages_of(const Program& program, std::span<const Id> members,
                                      Routine::Traffic traffic);
  std::vector<Layout> number_values(Builder& builder, std::span<const Id> members,
                                    const Layout& output);
  void choose_block(std::span<const Layout> layouts);
  void assign_slots();
  bool is_read_last(std::byte* const* values, const std::byte* output) const;
  void apply_stages(std::byte** values, std::byte* scratch, int64_t count) const;

  std::vector<Stage> stages_;
  std::vector<Place> inputs_;
  std::vector<int64_t> element_bytes_;  // By value, like `slots_`. The result comes last.
  Walk walk_;                           // Over the inputs, then the output.
  std::vector<int64_t> slots_;
  std::vector<Streamed> streamed_;
  int64_t block_ = 0;
  bool needs_no_slots_ = false;  // But for a chunk, so that a block may be a whole row.
  bool is_one_dense_block_ = false;
  double cycles_ = 0;
  int64_t scratch_bytes_ = 0;
};

}  // namespace foveal::cpu
