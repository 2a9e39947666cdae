#include <array>

#include "formats/tflite/operators/adapter.h"
#include "graph/lowering.h"
#include "graph/repeat.h"

namespace foveal::tflite {
namespace {

std::vector<Item> items_from(const NodeContext& node, int first) {
  const std::vector<Value> values = node.inputs(first);
  return {values.begin(), values.end()};
}

/// Lowers the subgraph of that option into `program`. It must give `count` outputs.
std::vector<Item> invoke(const NodeContext& node, std::string_view name,
                         std::span<const Item> inputs, Program& program, size_t count) {
  const Graph& graph = *node.get<std::shared_ptr<const Graph>>(name);
  require(graph.outputs.size() == count, "expected {} outputs from subgraph '{}', got {}", count,
          name, graph.outputs.size());
  return node.lowering().lower_subgraph(graph, inputs, program);
}

Results branch(const NodeContext& node) {
  return invoke(node, ops::fetch_number(node.input(0)) != 0 ? "then" : "else", items_from(node, 1),
                node.program(), node.output_count());
}

Results while_loop(const NodeContext& node) {
  const auto holds = [&](std::span<const Item> items, Program& program) {
    return std::get<Value>(invoke(node, "condition", items, program, 1).front());
  };
  const auto body = [&](std::span<const Item> items, Program& program) {
    return invoke(node, "body", items, program, items.size());
  };
  return repeat_while(node.program(), items_from(node, 0), holds, body);
}

Results composite(const NodeContext& node) {
  return invoke(node, "decomposition", items_from(node, 0), node.program(), node.output_count());
}

constexpr auto control_flow_table = std::to_array<Operator>({
    {"IF", "then:graph else:graph", branch},
    {"STABLEHLO_COMPOSITE", "name:unused decomposition:graph", composite},
    {"WHILE", "condition:graph body:graph", while_loop},
});

}  // namespace

std::span<const Operator> control_flow_operators() { return control_flow_table; }

}  // namespace foveal::tflite
