#include "quantize/onnx_index.h"

#include <algorithm>

#include "formats/onnx/operator_table.h"

namespace foveal::quantizer {

bool is_standard(const Node& node, std::string_view op_type) {
  return node.op->name == op_type && !node.outputs.empty() && onnx::domain_of(node).empty();
}

bool is_any_of(const Node& node, std::initializer_list<std::string_view> op_types) {
  return std::ranges::any_of(op_types, [&](auto op_type) { return is_standard(node, op_type); });
}

int opset_of(const Module& module) {
  for (const Node& node : module.graph.nodes) {
    if (node.version > 0 && onnx::domain_of(node).empty()) return node.version;
  }
  return 0;
}

OnnxIndex::OnnxIndex(const Module& module) : GraphIndex(module) {
  for (const Node& node : nodes()) {
    for (const Symbol symbol : node.inputs) {
      if (!sole_readers_.try_emplace(symbol, &node).second) sole_readers_[symbol] = nullptr;
    }
    for (const Symbol symbol : node.captures) sole_readers_[symbol] = nullptr;
  }
  for (const Port& port : module.graph.outputs) sole_readers_[port.symbol] = nullptr;
  sole_readers_.erase(no_symbol);
}

const Node* OnnxIndex::sole_reader(Symbol symbol) const {
  return sole_readers_.contains(symbol) ? sole_readers_.at(symbol) : nullptr;
}

Symbol OnnxIndex::original(Symbol symbol) const {
  while (producer(symbol) != nullptr && is_standard(*producer(symbol), "Identity")) {
    symbol = input_of(*producer(symbol), 0);
  }
  return symbol;
}

const Tensor* OnnxIndex::floats(Symbol symbol) const {
  const Tensor* tensor = constant(original(symbol));
  return tensor != nullptr && tensor->dtype() == DType::f32 ? tensor : nullptr;
}

std::vector<double> OnnxIndex::numbers(Symbol symbol, int64_t count) const {
  const Tensor* tensor = floats(symbol);
  if (tensor == nullptr || tensor->size() != count) return {};
  return tensor->aligned().to_doubles();
}

}  // namespace foveal::quantizer
