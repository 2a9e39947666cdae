#include "runtime/support.h"

#include <algorithm>

#include "passes/rewriter.h"
#include "runtime/dry_run.h"

namespace foveal {
namespace {

bool compiles(Backend& backend, const DryRun& run, const Node& node, Range instructions) {
  std::vector<Id> outputs;
  for (const Symbol symbol : node.outputs) {
    const Item* item = symbol != no_symbol ? run.item(symbol) : nullptr;
    if (item == nullptr) continue;
    for (const Value value : members(*item)) {
      if (!value.is_constant() && value.id() >= instructions.begin) outputs.push_back(value.id());
    }
  }
  if (outputs.empty()) return true;
  const Program& program = run.program();
  const auto is_input = [&](Id id) { return id < instructions.begin && !program[id].is_constant; };
  std::vector<Id> inputs = dependencies(program, outputs, is_input);
  std::erase_if(inputs, std::not_fn(is_input));
  try {
    return std::ranges::all_of(backend.compile(extract(program, inputs, outputs))->placements(),
                               [](const Placement& step) { return step.cpu_reason.empty(); });
  } catch (const Error& error) {
    if (error.code() != ErrorCode::unsupported) throw error.within(node.label);
    return false;
  }
}

}  // namespace

std::vector<bool> supported_nodes(const Model& model) {
  const Graph& graph = model.module().graph;
  const DryRun run(model.module(), std::vector<InputHint>(graph.inputs.size()),
                   DryRun::Guess::high);
  std::vector<bool> supported;
  for (const Node& node : graph.nodes) {
    supported.push_back(
        compiles(model.backend(), run, node, run.instructions_of(supported.size())));
  }
  return supported;
}

}  // namespace foveal
