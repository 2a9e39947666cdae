#pragma once

#include <cstddef>
#include <span>
#include <string>

#include "formats/model_source.h"
#include "graph/graph.h"

namespace foveal {

/// Reads an ONNX or a TFLite file, whatever its name is. `source` receives what was read.
Module read_model_file(const std::string& path, ModelSource* source = nullptr);

/// Reads a copy of `bytes`. `data_dir` is for the external data of an ONNX model.
Module read_model_bytes(std::span<const std::byte> bytes, const std::string& data_dir,
                        ModelSource* source = nullptr);

/// Touches no file.
Module read_model_source(const ModelSource& source);

HeldBytes held_copy(std::span<const std::byte> bytes);

}  // namespace foveal
