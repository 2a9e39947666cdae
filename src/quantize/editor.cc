#include "quantize/editor.h"

#include <algorithm>
#include <unordered_set>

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

GraphIndex::GraphIndex(const Module& module) : module_(module) {
  for (const auto& [symbol, tensor] : module.graph.constants) constants_[symbol] = &tensor;
  for (const Node& node : nodes()) {
    for (const Symbol symbol : node.outputs) makers_[symbol] = &node;
    for (const Symbol symbol : node.inputs) {
      if (!sole_readers_.try_emplace(symbol, &node).second) sole_readers_[symbol] = nullptr;
    }
    for (const Symbol symbol : node.captures) sole_readers_[symbol] = nullptr;
  }
  for (const Port& port : module.graph.outputs) sole_readers_[port.symbol] = nullptr;
  makers_.erase(no_symbol);
  sole_readers_.erase(no_symbol);
}

const Node* GraphIndex::maker(Symbol symbol) const {
  return makers_.contains(symbol) ? makers_.at(symbol) : nullptr;
}

const Node* GraphIndex::sole_reader(Symbol symbol) const {
  return sole_readers_.contains(symbol) ? sole_readers_.at(symbol) : nullptr;
}

Symbol GraphIndex::original(Symbol symbol) const {
  while (maker(symbol) != nullptr && is_standard(*maker(symbol), "Identity")) {
    symbol = input_of(*maker(symbol), 0);
  }
  return symbol;
}

const Tensor* GraphIndex::floats(Symbol symbol) const {
  const auto found = constants_.find(original(symbol));
  return found != constants_.end() && found->second->dtype() == DType::f32 ? found->second
                                                                           : nullptr;
}

std::vector<double> GraphIndex::numbers(Symbol symbol, int64_t count) const {
  const Tensor* tensor = floats(symbol);
  if (tensor == nullptr || tensor->size() != count) return {};
  return tensor->aligned().to_doubles();
}

Editor::Editor(Module source, int opset) : module_(std::move(source)), opset_(opset) {
  module_.graph.nodes.clear();
}

Symbol Editor::new_symbol(Symbol like, std::string_view suffix) {
  std::vector<std::string>& names = module_.symbol_names;
  names.push_back(fmt::format("{}_{}", like == no_symbol ? "" : names[like], suffix));
  return static_cast<Symbol>(names.size()) - 1;
}

Symbol Editor::new_constant(Symbol like, std::string_view suffix, Tensor tensor) {
  return module_.graph.constants.emplace_back(new_symbol(like, suffix), std::move(tensor)).first;
}

void Editor::remove_constant(Symbol symbol) {
  std::erase_if(module_.graph.constants, [&](const auto& entry) { return entry.first == symbol; });
}

Symbol Editor::add(std::string_view op_type, std::vector<Symbol> inputs, Symbol output,
                   Attributes attributes, std::string_view domain) {
  keep({.label = fmt::format("node '{}_{}' ({})", module_.symbol_names[output], op_type, op_type),
        .op = onnx::find_operator(domain, op_type),
        .version = domain.empty() ? opset_ : onnx::newest_version(domain).value(),
        .inputs = std::move(inputs),
        .outputs = {output},
        .attributes = std::move(attributes)});
  return output;
}

Module Editor::finish() {
  Graph& graph = module_.graph;
  std::unordered_set<Symbol> needed;
  for (const Port& port : graph.outputs) needed.insert(port.symbol);
  const auto is_needed = [&](Symbol s) { return s != no_symbol && needed.contains(s); };
  std::vector<Node> kept;
  for (size_t index = graph.nodes.size(); index-- > 0;) {
    Node& node = graph.nodes[index];
    if (std::ranges::none_of(node.outputs, is_needed)) continue;
    needed.insert(node.inputs.begin(), node.inputs.end());
    needed.insert(node.captures.begin(), node.captures.end());
    kept.push_back(std::move(node));
  }
  std::ranges::reverse(kept);
  graph.nodes = std::move(kept);
  std::erase_if(graph.constants, [&](const auto& entry) { return !is_needed(entry.first); });
  return std::move(module_);
}

}  // namespace foveal::quantizer
