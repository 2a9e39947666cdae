#pragma once

#include "core/function_ref.h"
#include "formats/tflite/flatbuffer.h"
#include "graph/operator.h"

/// An operator's options become the attributes that its entry lists, each as name:kind. The kinds
/// are i8, i32, i64, f32, [i32], [f32], graph, and `unused`.
namespace foveal::tflite {

using SubgraphSource = FunctionRef<std::shared_ptr<const Graph>(int64_t index)>;

/// For a builtin operator, whose entry lists the fields of its table of options in their order.
void read_builtin_options(const Table& options, SubgraphSource subgraph, Node& node);

/// For a custom operator, whose options are a FlexBuffer that maps their names to numbers.
void read_custom_options(std::span<const uint8_t> options, Node& node);

}  // namespace foveal::tflite
