#include "formats/onnx/editor.h"

#include "formats/onnx/operator_table.h"
#include "graph/nodes.h"

namespace foveal::onnx {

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
  keep({.label = node_label(fmt::format("{}_{}", module_.symbol_names[output], op_type), op_type),
        .op = find_operator(domain, op_type),
        .version = domain.empty() ? opset_ : newest_version(domain).value(),
        .inputs = std::move(inputs),
        .outputs = {output},
        .attributes = std::move(attributes)});
  return output;
}

Module Editor::finish() {
  Graph& graph = module_.graph;
  SymbolSet needed;
  for (const Port& port : graph.outputs) needed.insert(port.symbol);
  keep_nodes_behind(graph.nodes, needed);
  std::erase_if(graph.constants, [&](const auto& entry) { return !needed.contains(entry.first); });
  return std::move(module_);
}

}  // namespace foveal::onnx
