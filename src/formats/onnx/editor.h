#pragma once

#include <string>
#include <vector>

#include "graph/graph.h"

namespace foveal::onnx {

using Attributes = std::vector<std::pair<std::string, Attribute>>;

/// Builds a module with the ports, symbols and constants of another, and new nodes of ONNX.
class Editor {
 public:
  Editor(Module source, int opset);

  /// Named after `like`.
  Symbol new_symbol(Symbol like, std::string_view suffix);
  Symbol new_constant(Symbol like, std::string_view suffix, Tensor tensor);
  /// For a constant that a node is to compute instead.
  void remove_constant(Symbol symbol);

  void keep(Node node) { module_.graph.nodes.push_back(std::move(node)); }
  /// Gives `output`.
  Symbol add(std::string_view op_type, std::vector<Symbol> inputs, Symbol output,
             Attributes attributes = {}, std::string_view domain = "");

  Module& module() { return module_; }
  /// Leaves out the nodes and constants that no output needs.
  Module finish();

 private:
  Module module_;
  int opset_;
};

}  // namespace foveal::onnx
