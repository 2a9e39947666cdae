#pragma once

#include <string_view>

#include "backends/cpu/builder.h"

/// The steps of the composites that only gradients and training have.
namespace foveal::cpu {

/// Its inputs are the terms, the gradient and the state, and it may write each array of the next
/// state over that of the last.
inline constexpr std::string_view update_kernel_name = "update";

bool has_training_step(const Instruction& call);
void add_training_step(Builder& builder, Id id);

}  // namespace foveal::cpu
