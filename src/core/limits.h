#pragma once

#include <cstdint>

#include "core/dims.h"

/// Limits on input, set above real use. docs/models.md states them.
namespace foveal::limits {

/// Counts the axes that an operator adds while it works, such as those of a pooling window.
inline constexpr int rank = Dims::capacity;
inline constexpr int64_t tensor_bytes = int64_t{1} << 36;
/// Of subgraphs and function calls.
inline constexpr int nesting = 64;
/// Of one lowered program, with its loops unrolled and its functions inlined.
inline constexpr int instructions = 1 << 21;
inline constexpr int threads = 256;

}  // namespace foveal::limits
