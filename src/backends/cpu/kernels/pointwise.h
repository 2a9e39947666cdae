#pragma once

#include "ir/scalar.h"

namespace foveal::cpu {

/// The fastest loop for `fn` on operands of `dtype`: a vector kernel, or else the plain one.
ScalarLoop tuned_loop(ScalarFn fn, DType dtype);

/// A vector kernel for a cast, or null if there is none and `convert` must do.
ScalarLoop tuned_cast(DType from, DType to);

}  // namespace foveal::cpu
