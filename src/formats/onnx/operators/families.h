#pragma once

#include <span>

#include "graph/operator.h"

/// One table for each file in this folder. operator_table.cc gives each its domain.
namespace foveal::onnx {

std::span<const Operator> elementwise_operators();

}  // namespace foveal::onnx
