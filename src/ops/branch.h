#pragma once

#include <array>
#include <memory>

#include "core/function_ref.h"
#include "ir/primitives.h"

namespace foveal::ops {

/// A choice between two programs that is made as they run. The operands are the condition, then
/// the inputs of each side in turn. The decomposition computes both sides.
struct Branch final : Composite {
  std::string_view name() const override { return "branch"; }
  Fingerprint settings() const override;
  std::vector<Value> decompose(std::span<const Value> operands) const override;

  /// If true, and if false. Taking one that is null makes the run fail.
  std::array<std::shared_ptr<const Program>, 2> sides;
};

/// Traces `side` both ways, each into a program of its own that may use values from outside it.
/// A side may be invalid at the shapes at hand; if the two give different types, that is
/// `NeedsData`.
std::vector<Value> branch(Program& program, Value condition,
                          FunctionRef<std::vector<Value>(Program& into, bool is_true)> side);

}  // namespace foveal::ops
