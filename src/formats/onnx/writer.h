#pragma once

#include <cstdint>
#include <string>

#include "formats/model_source.h"
#include "graph/graph.h"

namespace foveal {

/// Protobuf's own libraries read no more than 2 GiB, of which the nodes need a little.
inline constexpr int64_t most_inline_weight_bytes = 2'000'000'000;

/// Writes a module by atomic rename. The nodes of an ONNX model keep their domain and opset, with
/// functions inlined and Constant nodes as initializers. Public operators go in the `foveal`
/// domain. Weights of more than `inline_bytes` in all go to the file `path` + ".data".
/// Gives the number of bytes written.
int64_t write_onnx(const Module& module, const std::string& path,
                   int64_t inline_bytes = most_inline_weight_bytes);

/// The same files, in memory.
ModelSource write_onnx_in_memory(const Module& module,
                                 int64_t inline_bytes = most_inline_weight_bytes);

}  // namespace foveal
