#pragma once

#include <span>

#include "graph/operator.h"

/// Operators that turn weights, as a file holds them, into tensors. They are lowered to arithmetic
/// on constants, so that a back end may read the stored form instead.
namespace foveal::onnx {

inline constexpr std::string_view weights_domain = "foveal.weights";

std::span<const Operator> stored_weight_operators();

/// The reader leaves a large initializer of 4-bit integers in the file, as the bytes `input`, and
/// has this node give its elements. The writer turns the node back into an initializer.
Node nibbles_node(Symbol input, Symbol output, DType dtype, std::string_view name);
/// The element type, if `node` is such a one.
std::optional<DType> nibbles_dtype(const Node& node);

}  // namespace foveal::onnx
