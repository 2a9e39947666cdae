#pragma once

#include <cstddef>
#include <span>
#include <string>

#include "graph/graph.h"

namespace foveal {

/// Reads an ONNX file. Its weights stay in the mapped file, and in external data beside `path`.
Module read_onnx(const std::string& path);
Module read_onnx(const std::shared_ptr<const MappedFile>& file);

/// Reads a copy of `bytes`. External data is looked up in `data_dir`, and refused if that is empty.
Module read_onnx(std::span<const std::byte> bytes, const std::string& data_dir);

}  // namespace foveal
