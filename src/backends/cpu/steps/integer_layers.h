#pragma once

#include "backends/cpu/builder.h"

namespace foveal::cpu {

/// For a group that a `ByteProduct` heads.
void add_byte_product(Builder& builder, const Group& group);

}  // namespace foveal::cpu
