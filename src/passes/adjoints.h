#pragma once

#include "ir/program.h"

namespace foveal {

/// What the `cotangent` of a primitive's `result` adds to the cotangent of operand `index`; no
/// value if the primitive has no gradient. Cotangents are float32 or float64.
Value adjoint(Value result, int index, Value cotangent);

}  // namespace foveal
