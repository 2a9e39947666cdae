#pragma once

#include <cstddef>
#include <span>
#include <string>

#include "graph/graph.h"

namespace foveal {

/// Reads an ONNX or a TFLite file, whatever its name is.
Module read_model_file(const std::string& path);

/// Reads a copy of `bytes`. `data_dir` is for the external data of an ONNX model.
Module read_model_bytes(std::span<const std::byte> bytes, const std::string& data_dir);

}  // namespace foveal
