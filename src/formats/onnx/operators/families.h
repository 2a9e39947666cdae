#pragma once

#include <span>

#include "graph/operator.h"

/// The tables of this folder's adapters. operator_table.cc gives each its domain.
namespace foveal::onnx {

std::span<const Operator> activation_operators();
std::span<const Operator> cast_operators();
std::span<const Operator> control_flow_operators();
std::span<const Operator> elementwise_operators();
std::span<const Operator> experimental_operators();
std::span<const Operator> indexing_operators();
std::span<const Operator> linear_operators();
std::span<const Operator> movement_operators();
std::span<const Operator> normalization_operators();
std::span<const Operator> pooling_operators();
std::span<const Operator> reduction_operators();
std::span<const Operator> resize_operators();
std::span<const Operator> sequence_operators();
std::span<const Operator> shape_operators();
std::span<const Operator> recurrent_operators();
std::span<const Operator> quantization_operators();
std::span<const Operator> attention_operators();
std::span<const Operator> linear_algebra_operators();
std::span<const Operator> signal_operators();
std::span<const Operator> vision_operators();
std::span<const Operator> random_operators();
std::span<const Operator> preview_attention_operators();
std::span<const Operator> shared_quantization_operators();
std::span<const Operator> loss_operators();
std::span<const Operator> text_operators();
std::span<const Operator> optimizer_operators();
std::span<const Operator> machine_learning_operators();
std::span<const Operator> microsoft_attention_operators();
std::span<const Operator> microsoft_fused_operators();
std::span<const Operator> microsoft_quantization_operators();

}  // namespace foveal::onnx
