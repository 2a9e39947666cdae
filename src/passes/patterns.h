#pragma once

#include "ir/program.h"

namespace foveal {

/// If `value` ends a spelled-out SiLU, GELU, hard swish, normalisation or attention, the same as
/// one operation; otherwise no value.
Value recognize(Value value);

/// `x` between literal bounds, as in a ReLU.
struct Clipped {
  Value x;
  std::optional<double> low;
  std::optional<double> high;

  /// Where `y` lies strictly between the bounds.
  Value is_inside(Value y) const;
};
/// If `value` is the maximum of something and a literal, the minimum, or both in that order.
std::optional<Clipped> as_clipped(Value value);

/// Whether `operand` has one element for each index of the last axis of `result`, or one for all.
bool is_per_channel(const Shape& operand, const Shape& result);

}  // namespace foveal
