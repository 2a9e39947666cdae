#pragma once

#include <memory>

#include "api/handles.h"
#include "calls/request.h"
#include "foveal/calls.h"

struct foveal_operator {
  foveal::Operation operation;
};

struct foveal_builder {
  std::shared_ptr<foveal::GraphBuilder> graph;
  /// While a function is traced: where its results go.
  std::vector<foveal::Symbol>* results = nullptr;
};

/// Between the operands of the C interface and those of calls and graphs.
namespace foveal::api {

/// The one handle of an entry, whether the table's or a user's.
const foveal_operator* handle_of(const library::Entry& entry);

/// A symbol whose shape is known stands for an array without data.
Argument argument_of(const foveal_operand& operand);
/// Throws unless it is an array of numbers.
Array array_of(const foveal_operand& operand);
void require_data(const Array& array);

/// Null unless it is a symbol.
const Symbolic* symbolic_of(const foveal_value* value);
/// Throws unless it is a symbol of `graph`.
Symbol symbol_in(const GraphBuilder& graph, const foveal_value* value);
std::vector<GraphBuilder::Input> inputs_in(const GraphBuilder& graph,
                                           std::span<const foveal_operand> operands);

/// `graph` is null for a type alone.
std::unique_ptr<foveal_value> new_symbol(Port port, std::shared_ptr<GraphBuilder> graph);

}  // namespace foveal::api
