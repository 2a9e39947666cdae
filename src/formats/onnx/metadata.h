#pragma once

#include <string>
#include <string_view>

namespace foveal {

/// Copies an ONNX file to `target`, which may be the file itself, with one entry of its metadata
/// set. Everything else keeps its bytes.
void set_onnx_metadata(const std::string& source, const std::string& target, std::string_view key,
                       std::string_view value);

}  // namespace foveal
