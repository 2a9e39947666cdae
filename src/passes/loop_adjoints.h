#pragma once

#include <optional>
#include <span>
#include <vector>

#include "passes/differentiate.h"

namespace foveal {

/// As `vjp`, but with gradients in the types that arithmetic runs in.
using PullBack = FunctionRef<std::vector<Value>(Program& program, Differentiable function,
                                                std::span<const Value> point,
                                                std::span<const Value> cotangents)>;

/// What the `cotangents` of a loop's results add to those of its operands; on both sides, what has
/// none has no value. `varies` tells whether the operand at an index needs a gradient.
///
/// The loop runs again to keep what each trip starts with, and then a second one goes backwards.
/// Nothing if its trips have no modest bound, or if it calls the host, which may answer otherwise
/// the second time.
std::optional<std::vector<Value>> loop_adjoints(Value looped, std::span<const Value> cotangents,
                                                FunctionRef<bool(int)> varies, PullBack pull_back);

}  // namespace foveal
