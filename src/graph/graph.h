#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "core/hash.h"
#include "core/mapped_file.h"
#include "core/tensor.h"

namespace foveal {

struct Graph;
struct Operator;

/// A named value of a module. Each has its own number, whichever subgraph it is in.
using Symbol = int32_t;
/// An optional input or output that was left out.
inline constexpr Symbol no_symbol = -1;

/// What flows along a graph's edges: nothing (an empty optional), one array, or a sequence.
template <class T>
using OneOrMany = std::variant<std::monostate, T, std::vector<T>>;

struct Dimension {
  int64_t extent = -1;  ///< Negative when it is known only at run time.
  std::string name;
};

/// An input or output of a graph, as it is declared. The type and the shape may be unknown.
struct Port {
  Symbol symbol = no_symbol;
  std::string name;
  std::optional<DType> dtype;
  std::optional<std::vector<Dimension>> shape;
  bool is_sequence = false;  ///< The type and shape are then those of its elements.
  bool is_optional = false;
  /// An integer q of a quantized port stands for (q - zero_point) * scale. Others have scale 0.
  float scale = 0;
  int32_t zero_point = 0;
};

/// Such as "float32[batch, 3, ?, ?]".
std::string to_string(const Port& port);

using Attribute = std::variant<int64_t, double, std::string, Tensor, std::shared_ptr<const Graph>,
                               std::vector<int64_t>, std::vector<double>, std::vector<std::string>>;

struct Node {
  /// How errors and profiles name it, such as "node 'stem' (Conv)".
  std::string label;
  const Operator* op = nullptr;
  int version = 0;  ///< Of the operator's domain.
  std::vector<Symbol> inputs;
  std::vector<Symbol> outputs;
  /// The symbols from outside its subgraphs that they read.
  std::vector<Symbol> captures;
  std::vector<std::pair<std::string, Attribute>> attributes;
};

/// Nodes in an order in which they can run.
struct Graph {
  std::vector<Port> inputs;
  std::vector<Port> outputs;
  /// Initializers, and the values of Constant nodes.
  std::vector<std::pair<Symbol, Tensor>> constants;
  std::vector<Node> nodes;
};

/// A whole model, before any shape is known.
struct Module {
  std::string name;  ///< For errors: the path, or a word for where the bytes came from.
  Graph graph;
  std::vector<std::string> symbol_names;
  std::vector<std::pair<std::string, std::string>> metadata;
  /// The files that constants may point into: the model's own, and its external data.
  std::vector<std::shared_ptr<const MappedFile>> files;

  /// An input, constant or node output of the main graph. Throws if there is none of that name.
  Symbol find(std::string_view symbol_name) const;
  /// Throws if one of `files` has been written to, since reading a constant could then crash.
  void check_files() const;
};

}  // namespace foveal
