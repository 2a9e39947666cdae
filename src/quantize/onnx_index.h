#pragma once

#include <unordered_map>
#include <vector>

#include "formats/onnx/editor.h"
#include "graph/graph_index.h"
#include "graph/nodes.h"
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

/// Also knows who reads each symbol, and sees through copies.
class OnnxIndex : public GraphIndex {
 public:
  explicit OnnxIndex(const Module& module);

  /// Null unless one input of one node is all that needs it.
  const Node* sole_reader(Symbol symbol) const;
  /// What the symbol is a copy of, through any Identity nodes.
  Symbol original(Symbol symbol) const;
  /// Null unless it is a float32 constant. That may be unaligned.
  const Tensor* floats(Symbol symbol) const;
  /// The numbers of a float32 constant with `count` of them, and otherwise nothing.
  std::vector<double> numbers(Symbol symbol, int64_t count) const;

 private:
  std::unordered_map<Symbol, const Node*> sole_readers_;
};

}  // namespace foveal::quantizer
