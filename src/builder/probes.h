#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "graph/graph.h"

namespace foveal {

/// Checks the nodes of a graph as they come, and finds their types, by lowering each of them
/// several times over: with other extents for those that are open, and other guesses for the data
/// that shapes and branches depend on. What all the probes agree on is certain.
class Probes {
 public:
  /// With `exact` shapes, no input will have an open extent.
  enum class Shapes : uint8_t { exact, open };

  explicit Probes(Shapes shapes);
  ~Probes();

  /// One probe takes the `example`, if there is one, for the shape.
  void add_input(const Port& port, const std::optional<Shape>& example);
  void add_input(Symbol symbol, const OneOrMany<Type>& types);
  /// An input of a subgraph, which has the type of `like` but not its value.
  void add_input_like(Symbol symbol, Symbol like);
  void add_constant(Symbol symbol, const Tensor& tensor);

  /// Lowers a node, and gives how many results it has, if any probe can tell. Throws if the node
  /// fails in every probe that is sure of its inputs.
  std::optional<int> check(const Node& node);
  /// Gives symbols to the results of the node that was last checked.
  void add_outputs(const Node& node);

  /// The type and shape, as far as they are certain.
  Port port_of(Symbol symbol) const;

 private:
  class Probe;
  std::vector<std::unique_ptr<Probe>> probes_;
};

}  // namespace foveal
