#pragma once

#include "ir/program.h"

namespace foveal {

/// Whether `fn` is constant between its jumps, as rounding and comparisons are.
bool is_stepwise(ScalarFn fn);

/// The derivative of a pointwise instruction by one of its operands; no value if it has none. At a
/// kink, such as a tie in `max`, it is the mean of both sides.
Value derivative(Value result, int operand);

/// a * b, but zero if either is zero, whatever the other is. So an overflow or NaN in a branch that
/// is not taken stays out of a gradient.
Value chain(Value a, Value b);

}  // namespace foveal
