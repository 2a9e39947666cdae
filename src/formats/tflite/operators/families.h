#pragma once

#include <span>

#include "graph/operator.h"

/// The adapters from TFLite's operators to the library's. options.h says how entries list options.
namespace foveal::tflite {

std::span<const Operator> activation_operators();
std::span<const Operator> control_flow_operators();
std::span<const Operator> custom_operators();
std::span<const Operator> elementwise_operators();
std::span<const Operator> image_operators();
std::span<const Operator> indexing_operators();
std::span<const Operator> linear_operators();
std::span<const Operator> movement_operators();
std::span<const Operator> recurrent_operators();
std::span<const Operator> reduction_operators();
std::span<const Operator> source_operators();
std::span<const Operator> spectrum_operators();

}  // namespace foveal::tflite
