#pragma once

#include <span>
#include <string_view>

#include "ir/primitives.h"

/// Steps that are there for when they run, and not for what they give.
namespace foveal::ops {

/// The host function that passes its first operand's bytes on.
void copy_first_operand(std::span<const Tensor> operands, std::span<const Tensor> results);

/// `x`, once all of `earlier` have been computed.
Value after(Value x, std::span<const Value> earlier);
/// The name of its host function.
inline constexpr std::string_view after_name = "depend";

/// Passes `condition` on if it is true. Otherwise the run fails with a message that has up to
/// `most_shown` elements of each of `shown`.
Value asserted(Value condition, std::span<const Value> shown, int64_t most_shown);

}  // namespace foveal::ops
