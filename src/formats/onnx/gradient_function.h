#pragma once

#include <span>
#include <string_view>

#include "core/function_ref.h"
#include "graph/graph.h"

/// A Gradient node names tensors of the graph around it. The reader gives it the part of the graph
/// between them as a subgraph, from `xs` and `zs` to `y`.
namespace foveal::onnx {

/// The attribute that holds that subgraph. It shares its symbols with the graph around it.
inline constexpr std::string_view gradient_function = "function";

bool is_gradient(const Node& node);

/// Makes the tensors that `node` names its captures, `y` last, so that it is sorted after them.
void capture_named_tensors(Node& node, FunctionRef<Symbol(std::string_view)> find);

/// Gives `node` its subgraph, out of the sorted nodes `before` it, and captures what that reads.
/// The symbols of their graph start at `first`. A Dropout among them gets a `new_symbol` for its
/// mask, if it has none.
void add_gradient_function(Node& node, std::span<Node> before, Symbol first,
                           FunctionRef<Symbol(Symbol beside)> new_symbol);

}  // namespace foveal::onnx
