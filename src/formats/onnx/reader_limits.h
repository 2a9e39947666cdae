#pragma once

#include <cstdint>

#include "formats/reading.h"

/// Limits on an ONNX file, beside those on every model. docs/limits.md states them.
namespace foveal::limits {

/// Without its external data. Protobuf's own libraries stop at half of this.
inline constexpr int64_t onnx_file_bytes = (int64_t{1} << 32) - 1;
/// Of the bodies and arguments of functions, counted once for each call.
inline constexpr int64_t inlined_bytes = int64_t{1} << 31;

}  // namespace foveal::limits
