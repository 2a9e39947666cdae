#pragma once

#include <array>
#include <span>
#include <variant>
#include <vector>

#include "backends/cpu/kernels/machine.h"
#include "ir/program.h"

namespace foveal::cpu {

/// A value of the program, or the bits of a lane.
using Quantity = std::variant<Id, uint32_t>;

/// How the machine computes one instruction, or a pattern that ends in it.
struct RoutineNode {
  Id id;
  std::vector<Quantity> operands;
  /// The opcode to use when that operand is the running value, or `end` where it cannot be. With no
  /// opcode at all, the only operand is the result.
  std::array<Opcode, 4> opcodes{};
  uint8_t shift = 0;
  bool negates = false;  ///< The boolean that the opcode gives is then inverted.
};

/// Nothing if the machine lacks the instruction in lanes of that size.
std::optional<RoutineNode> node_for(const Program& program, Id id, int64_t lane_bytes);
/// A node that does the work of the instruction and of other `members` before it, if there is one.
std::optional<RoutineNode> fused_node_for(const Program& program, Id id,
                                          std::span<const Id> members, int64_t lane_bytes);

}  // namespace foveal::cpu
