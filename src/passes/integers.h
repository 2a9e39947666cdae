#pragma once

#include "ir/program.h"

namespace foveal {

/// How average pools sum. Their results are often exact ties, which floats and integers break
/// differently, and ONNX spells them in floats.
enum class Averages : uint8_t { in_floats, in_integers };

/// In a program with 8-bit weights, turns float arithmetic between a dequantization and a
/// quantization into integer arithmetic: products and sums end in `ops::Rescale`, and a function of
/// one tensor becomes a table. It expects transposes to have been sunk.
Program to_integers(Program program, Averages averages = Averages::in_integers);

}  // namespace foveal
