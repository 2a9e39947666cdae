#pragma once

#include "backends/cpu/builder.h"

namespace foveal::cpu {

// All for float32, on the axes that `legalize` leaves.
void add_softmax(Builder& builder, Id id);
void add_log_softmax(Builder& builder, Id id);
void add_normalize(Builder& builder, const Group& group);
void add_reduce(Builder& builder, Id id);

}  // namespace foveal::cpu
