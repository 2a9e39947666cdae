#pragma once

#include <span>
#include <vector>

#include "core/function_ref.h"
#include "ir/program.h"

namespace foveal {

/// Computes floats from `variables`, which are values of `body`. It may use values from outside,
/// which are then held fixed, and it may fetch values, though floats that vary then have no
/// gradient.
using Differentiable =
    FunctionRef<std::vector<Value>(Program& body, std::span<const Value> variables)>;

/// The vector-Jacobian product, by reverse-mode differentiation: adds to `program` the gradient at
/// `point` of the sum of the function's results, each weighted by its cotangent. A cotangent
/// broadcasts to its result's shape. Each gradient has the type of its variable.
///
/// At a tie, `min` and `max` share the gradient evenly; but where the other side is a literal, as
/// in a ReLU, it is zero.
///
/// The variables are independent even if `point` repeats a value or holds constants. If work with
/// no gradient lies between a variable and a result, one error lists all such work, by node.
std::vector<Value> vjp(Program& program, Differentiable function, std::span<const Value> point,
                       std::span<const Value> cotangents);

}  // namespace foveal
