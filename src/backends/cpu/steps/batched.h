#pragma once

#include "backends/cpu/builder.h"

namespace foveal::cpu {

/// A float32 product whose right-hand side is packed as it runs.
void add_batched_product(Builder& builder, const Group& group);

void add_attention(Builder& builder, Id id);

}  // namespace foveal::cpu
