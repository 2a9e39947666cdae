#include "graph/lowering.h"
#include "library/family.h"

namespace foveal::library {

void add_control(Family family) {
  family
      .add("if(condition, inputs...) -> outputs...",
           {subgraph("then_branch"), subgraph("else_branch")},
           "Runs one of two subgraphs on the inputs.",
           [](const Call& call) -> Results {
             const bool condition = call.booleans(0).fetch().to_ints().at(0) != 0;
             const std::vector<Value> inputs = call.inputs(1);
             return call.lowering().lower_subgraph(
                 call.graph(condition ? "then_branch" : "else_branch"),
                 std::vector<Item>(inputs.begin(), inputs.end()), call.program());
           })
      .count_outputs = [](const Node& node) -> std::optional<int> {
    return std::get<std::shared_ptr<const Graph>>(node.attributes.front().second)->outputs.size();
  };
}

}  // namespace foveal::library
