#pragma once

#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "ir/program.h"

namespace foveal::loops {

/// Which values of a program lie in memory. Every other is computed where it is read.
struct Fusion {
  enum class Role : uint8_t {
    unused,
    given,     ///< An input, or one of the results of an instruction that has several.
    constant,  ///< Folded before the run.
    inlined,
    stored,  ///< By a step of its own. The steps run in the order of their instructions.
  };
  std::vector<Role> roles;
  /// For some steps, the product whose sums they finish: each element of the step reads that
  /// product at its own row-major position, and nothing else reads it.
  std::unordered_map<Id, Id> products;
};

/// Whether it is a scalar function, or a composite that is spelled as one.
bool is_elementwise(const Instruction& instruction);

/// A convolution, a matrix product or a pool.
bool is_product(const Instruction& instruction);

/// Inlines whatever `Printer` can compute, unless that would repeat work that matters. The operands
/// of loops, host functions, transforms, `top_k` and other composites are never inlined.
/// Within a node that `saves_memory` names, by its origin, work is repeated rather than stored.
Fusion fuse(const Program& program, std::span<const std::string* const> saves_memory = {});

}  // namespace foveal::loops
