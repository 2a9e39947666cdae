#pragma once

#include "formats/onnx/tensor_reader.h"

namespace foveal::onnx {

/// Fills the graph and symbols of `module`: names become symbols, functions are inlined and nodes
/// are sorted. Everything that is not supported is listed in one error.
void read_graph(const ModelProto& model, TensorReader& tensors, Module& module);

}  // namespace foveal::onnx
