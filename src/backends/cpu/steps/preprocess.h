#pragma once

#include "backends/cpu/builder.h"

namespace foveal::cpu {

/// For `ops::SampleFrame`.
void add_preprocess(Builder& builder, Id id);

}  // namespace foveal::cpu
