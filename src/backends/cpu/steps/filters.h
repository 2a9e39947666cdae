#pragma once

#include "backends/cpu/builder.h"
#include "ops/filters.h"

namespace foveal::cpu {

// For images of uint8 or float32.
void add_morphology(Builder& builder, Id id, const ops::Morphology& morphology);
bool has_blur_kernel(const ops::Blur& blur, const Type& image);
void add_blur(Builder& builder, Id id, const ops::Blur& blur);

}  // namespace foveal::cpu
