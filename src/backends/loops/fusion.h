#pragma once

#include <functional>
#include <optional>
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

/// A concat that is never inlined, and is better written part by part.
bool has_many_parts(const Instruction& instruction);

/// A convolution, a matrix product or a pool.
bool is_product(const Instruction& instruction);

/// How the kernel of a product reads each element of its operands.
enum class Reading : uint8_t { once, often };

struct FusionRules {
  /// Answers for the instructions that count as products: the back end has kernels for them, which
  /// read their operands and finish their results through a `Printer`.
  std::function<std::optional<Reading>(const Instruction&)> reading =
      [](const Instruction& instruction) {
        return is_product(instruction) ? std::optional(Reading::often) : std::nullopt;
      };
  /// Within these nodes, named by their origins, work is repeated rather than stored.
  std::span<const std::string* const> saves_memory = {};
  /// The most arrays behind a product, and behind the rest of its step; 0 for any number.
  size_t most_arrays = 0;
};

/// Inlines whatever `Printer` can compute, unless that would repeat work that matters. The operands
/// of loops, host functions, transforms, `top_k` and other composites are never inlined.
Fusion fuse(const Program& program, const FusionRules& rules);

}  // namespace foveal::loops
