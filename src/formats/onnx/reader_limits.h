#pragma once

#include <cstdint>

/// Limits on an ONNX file, beside those of core/limits.h. docs/models.md states them.
namespace foveal::limits {

/// Without its external data. Protobuf's own libraries stop at half of this.
inline constexpr int64_t onnx_file_bytes = (int64_t{1} << 32) - 1;
/// With those of subgraphs, and with functions inlined.
inline constexpr int nodes = 1 << 20;
/// Of the bodies and arguments of functions, counted once for each call.
inline constexpr int64_t inlined_bytes = int64_t{1} << 31;
/// Of all sparse tensors, once they are dense.
inline constexpr int64_t densified_bytes = int64_t{1} << 32;

}  // namespace foveal::limits
