#pragma once

#include "ir/program.h"

namespace foveal {

/// Lowers the peak memory of a program whose backward pass starts at `first_backward`.
///
/// A forward value that follows cheaply from another one that is kept, as a normalised activation
/// does from its input, is computed again where the backward pass needs it. A weight's gradient
/// that is larger than what it is made from waits until the activations are gone.
Program economize_backward(const Program& program, Id first_backward);

}  // namespace foveal
