#pragma once

#include "ir/program.h"

namespace foveal {

/// In a program with 8-bit weights, turns float arithmetic between a dequantization and a
/// quantization into integer arithmetic: products and sums end in `ops::Rescale`, and a function of
/// one tensor becomes a table. It expects transposes to have been sunk.
Program to_integers(Program program);

}  // namespace foveal
