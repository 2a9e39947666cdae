#pragma once

#include "backends/cpu/builder.h"

namespace foveal::cpu {

/// Whether it is a call of an image composite that has a kernel for its types.
bool has_image_kernel(const Program& program, const Instruction& call);
void add_image_call(Builder& builder, Id id);

/// An image [H, W, C] as [1, H, W, C], with each row dense. The rows may lie at any distance.
Place image_rows(Builder& builder, Id id);

}  // namespace foveal::cpu
