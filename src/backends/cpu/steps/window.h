#pragma once

#include "backends/cpu/builder.h"

namespace foveal::cpu {

/// A depthwise convolution, or a grouped one whose groups are narrower than a vector.
void add_window_convolution(Builder& builder, const Group& group);

void add_pool(Builder& builder, Id id);

}  // namespace foveal::cpu
