#pragma once

#include <string>
#include <unordered_map>
#include <vector>

#include "formats/onnx/editor.h"
#include "graph/operator.h"

/// Reading the main graph of an ONNX model.
namespace foveal::quantizer {

using onnx::Attributes;
using onnx::Editor;

/// Whether it is that operator of ONNX's own domain.
bool is_standard(const Node& node, std::string_view op_type);
bool is_any_of(const Node& node, std::initializer_list<std::string_view> op_types);
/// The opset of ONNX's own domain; 0 if no node has one.
int opset_of(const Module& module);

template <class T>
T attribute_or(const Node& node, std::string_view name, T fallback) {
  for (const auto& [key, attribute] : node.attributes) {
    if (const T* value = std::get_if<T>(&attribute); value != nullptr && key == name) return *value;
  }
  return fallback;
}

inline Symbol input_of(const Node& node, size_t index) {
  return index < node.inputs.size() ? node.inputs[index] : no_symbol;
}

/// Who makes and who reads each symbol. The module must outlive this.
class GraphIndex {
 public:
  explicit GraphIndex(const Module& module);

  const Module& module() const { return module_; }
  const std::vector<Node>& nodes() const { return module_.graph.nodes; }
  const Node* maker(Symbol symbol) const;
  /// Null unless one input of one node is all that needs it.
  const Node* sole_reader(Symbol symbol) const;
  /// What the symbol is a copy of, through any Identity nodes.
  Symbol original(Symbol symbol) const;
  /// Null unless it is a float32 constant. That may be unaligned.
  const Tensor* floats(Symbol symbol) const;
  /// The numbers of a float32 constant with `count` of them, and otherwise nothing.
  std::vector<double> numbers(Symbol symbol, int64_t count) const;

 private:
  const Module& module_;
  std::unordered_map<Symbol, const Tensor*> constants_;
  std::unordered_map<Symbol, const Node*> makers_;
  std::unordered_map<Symbol, const Node*> sole_readers_;
};

}  // namespace foveal::quantizer
