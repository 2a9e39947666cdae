#pragma once

#include <span>
#include <vector>

#include "core/function_ref.h"
#include "ir/primitives.h"

namespace foveal {

/// A program that computes `outputs` from `inputs`, which are any values of `source`.
Program extract(const Program& source, std::span<const Id> inputs, std::span<const Id> outputs);

/// How often each value is an operand or an output, among the instructions that are needed.
std::vector<int> count_uses(const Program& program);

/// Gives the replacement of instruction `id`, whose operands have become `operands`; or no value,
/// to keep it as it is.
using Rewrite = FunctionRef<Value(Program& target, Id id, std::span<const Value> operands)>;

/// Copies the needed instructions of `source` to a new program, through `rewrite`.
Program rewritten(const Program& source, Rewrite rewrite);

}  // namespace foveal
