#pragma once

#include "backends/c/step.h"

namespace foveal::c {

/// The step that computes `product`, a convolution, matrix product or pool, pixel by pixel, and
/// finishes each sum into the writer's root while it is at hand.
Step write_product(StepWriter& writer, Id product);

}  // namespace foveal::c
