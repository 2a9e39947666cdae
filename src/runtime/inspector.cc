#include "runtime/inspector.h"

#include <algorithm>
#include <utility>

#include "passes/rewriter.h"
#include "runtime/dry_run.h"

namespace foveal {
namespace {

/// Those of products and convolutions that depend on the input. A loop makes every trip.
double multiply_adds(const Program& program, Range ids) {
  double total = 0;
  for (auto id = static_cast<Id>(ids.begin); id < ids.end; ++id) {
    const Instruction& instruction = program[id];
    if (instruction.is_constant) continue;
    const auto operand = [&](int i) -> const Type& {
      return program[instruction.operands[i]].type;
    };
    auto count = static_cast<double>(instruction.type.size());
    if (instruction.as<prim::Dot>() != nullptr) {
      total += count * operand(0).shape.back();
    } else if (const auto* conv = instruction.as<prim::Conv>()) {
      for (const WindowAxis& axis : conv->window) count *= 1.0 * axis.size / axis.input_dilation;
      total += count * operand(1).shape[std::ssize(conv->window)];
    } else if (const auto* loop = instruction.as<prim::Loop>()) {
      total += loop->max_trips * multiply_adds(*loop->body, {0, loop->body->size()});
    } else if (const auto* call = instruction.as<prim::Call>()) {
      Program body;
      std::vector<Value> operands;
      for (const Id source : instruction.operands) {
        operands.push_back(program[source].as<prim::Constant>() != nullptr
                               ? body.add(program[source], {})
                               : body.input(program[source].type));
      }
      call->composite->decompose(operands);
      total += multiply_adds(body, {0, body.size()});
    }
  }
  return total;
}

int64_t weight_bytes(const Graph& graph) {
  int64_t total = 0;
  for (const auto& [symbol, tensor] : graph.constants) {
    total += ceil_div(tensor.size() * info(tensor.dtype()).bits, 8);
  }
  for (const Node& node : graph.nodes) {
    for (const auto& [name, attribute] : node.attributes) {
      const auto* subgraph = std::get_if<std::shared_ptr<const Graph>>(&attribute);
      if (subgraph != nullptr) total += weight_bytes(**subgraph);
    }
  }
  return total;
}

OneOrMany<Type> types_of(const Item& item) {
  return map_members<Type>(item, [](Value value) { return value.type(); });
}

InspectedTensor describe(const Module& module, Symbol symbol, const DryRun& high,
                         const DryRun& low) {
  InspectedTensor tensor{.port = {.symbol = symbol, .name = module.symbol_names[symbol]}};
  const Item* first = high.item(symbol);
  const Item* second = low.item(symbol);
  bool is_first = true;
  for (const Item* item : {first, second}) {
    if (item == nullptr) continue;
    tensor.port.is_optional |= std::holds_alternative<std::monostate>(*item);
    tensor.port.is_sequence |= std::holds_alternative<std::vector<Value>>(*item);
    for (const Value value : members(*item)) {
      widen_port(tensor.port, value.type(), std::exchange(is_first, false));
    }
  }
  if (first == nullptr || second == nullptr) {
    tensor.port.shape.reset();
    tensor.depends_on_data = first != second;
  } else {
    tensor.depends_on_data = types_of(*first) != types_of(*second);
  }
  return tensor;
}

void measure_memory(const Model& model, const DryRun& run, Inspection& inspection) {
  std::vector<Id> outputs;
  for (const Symbol symbol : model.output_symbols()) {
    if (run.item(symbol) == nullptr) return;
    for (const Value value : members(*run.item(symbol))) {
      if (value.dtype() != DType::string) outputs.push_back(value.id());
    }
  }
  const std::unique_ptr<Plan> plan =
      model.backend().compile(extract(run.program(), run.program().inputs(), outputs));
  inspection.packed_weight_bytes = plan->weight_bytes();
  inspection.workspace_bytes = plan->workspace_bytes();
  inspection.device = plan->device();
  inspection.device_bytes = plan->device_bytes();
  inspection.placements = plan->placements();
}

}  // namespace

void widen_port(Port& port, const Type& type, bool is_first) {
  if (is_first) {
    port.dtype = type.dtype;
    port.shape.emplace();
    for (const int64_t extent : type.shape) port.shape->push_back({extent});
  }
  if (port.dtype != type.dtype) port.dtype.reset();
  if (port.shape && std::ssize(*port.shape) != type.shape.size()) port.shape.reset();
  for (int axis = 0; port.shape && axis < type.shape.size(); ++axis) {
    if ((*port.shape)[axis].extent != type.shape[axis]) (*port.shape)[axis].extent = -1;
  }
}

Inspection inspect(const Model& model, std::span<const InputHint> hints) {
  const Module& module = model.module();
  module.check_files();
  const DryRun high(module, hints, DryRun::Guess::high);
  std::optional<DryRun> second;
  const DryRun& low = high.has_guessed() ? second.emplace(module, hints, DryRun::Guess::low) : high;

  Inspection inspection{.notes = high.notes(), .weight_bytes = weight_bytes(module.graph)};
  for (const std::string& note : low.notes()) {
    if (std::ranges::count(high.notes(), note) == 0) inspection.notes.push_back(note);
  }
  for (const Port& port : module.graph.inputs) {
    inspection.tensors.push_back(describe(module, port.symbol, high, low));
  }
  for (size_t i = 0; i < module.graph.nodes.size(); ++i) {
    const Node& node = module.graph.nodes[i];
    double work = multiply_adds(high.program(), high.instructions_of(i));
    for (const Symbol symbol : node.outputs) {
      if (symbol == no_symbol) continue;
      InspectedTensor& tensor =
          inspection.tensors.emplace_back(describe(module, symbol, high, low));
      tensor.node = &node;
      tensor.multiply_adds = std::exchange(work, 0);
    }
  }
  for (const auto& [symbol, port] : high.nested_tensors())
    inspection.nested_tensors.push_back(port);
  for (const auto& [symbol, port] : low.nested_tensors()) {
    if (!high.nested_tensors().contains(symbol)) inspection.nested_tensors.push_back(port);
  }
  measure_memory(model, high, inspection);
  return inspection;
}

}  // namespace foveal
