#include "calls/calls.h"

#include "api/boundary.h"
#include "api/operands.h"
#include "api/queuing.h"

using namespace foveal;
using namespace foveal::api;

struct foveal_plan {
  explicit foveal_plan(std::shared_ptr<const PlannedCall> planned)
      : call(std::move(planned)), outputs(call->module().graph.outputs) {}

  std::shared_ptr<const PlannedCall> call;
  PortList outputs;
};

namespace {

void append_setting(const foveal_attribute& attribute, std::pmr::vector<Setting>& settings) {
  const auto add = [&](auto value) {
    settings.push_back({not_null(attribute.name, "name"), value});
  };
  switch (attribute.kind) {
    case FOVEAL_ATTRIBUTE_NONE: return;
    case FOVEAL_ATTRIBUTE_INTEGER: return add(attribute.integer);
    case FOVEAL_ATTRIBUTE_FLOAT: return add(attribute.number);
    case FOVEAL_ATTRIBUTE_TEXT: return add(std::string_view(not_null(attribute.text, "text")));
    case FOVEAL_ATTRIBUTE_INTEGERS:
      return add(array_of(attribute.integers, attribute.count, "integers"));
    case FOVEAL_ATTRIBUTE_FLOATS:
      return add(array_of(attribute.numbers, attribute.count, "numbers"));
    case FOVEAL_ATTRIBUTE_SUBGRAPH:
      return add(&not_null(attribute.function, "function")->operation);
  }
  fail("there is no kind of attribute {}", static_cast<int>(attribute.kind));
}

std::pmr::vector<Array> arrays_of(std::span<const foveal_operand> operands, CallMemory& memory) {
  auto arrays = memory.list<Array>(operands.size());
  for (const foveal_operand& operand : operands) arrays.push_back(array_of(operand));
  return arrays;
}

/// A call as the engine takes it.
class CallReader {
 public:
  explicit CallReader(const foveal_call& call)
      : call_(call),
        operands_(array_of(call.inputs, call.input_count, "inputs")),
        settings_(memory_.list<Setting>(call.attribute_count)),
        inputs_(memory_.list<Argument>(operands_.size())),
        outputs_(arrays_of(array_of(call.outputs, call.output_count, "outputs"), memory_)) {
    for (const auto& attribute : array_of(call.attributes, call.attribute_count, "attributes")) {
      append_setting(attribute, settings_);
    }
  }

  /// The graph that the call is to be added to, if any.
  GraphBuilder* graph() const {
    if (call_.builder != nullptr) return call_.builder->graph.get();
    for (const foveal_operand& operand : operands_) {
      if (operand.kind != FOVEAL_OPERAND_VALUE) continue;
      const Symbolic* symbolic = symbolic_of(operand.value);
      if (symbolic != nullptr && symbolic->graph) return symbolic->graph.get();
    }
    return nullptr;
  }

  std::vector<Symbol> add_to(GraphBuilder& graph) const {
    require(outputs_.empty() && accumulation() == Accumulation{},
            "a node of a graph cannot write to outputs, or accumulate");
    require(call_.device == nullptr, "a node runs on the device of its graph, and takes none");
    return graph.add(call_.op->operation, inputs_in(graph, operands_), settings_,
                     text_or(call_.name));
  }

  Request request() {
    require(call_.name == nullptr, "only a node of a graph takes a name");
    for (const foveal_operand& operand : operands_) inputs_.push_back(argument_of(operand));
    return {&call_.op->operation,
            inputs_,
            settings_,
            outputs_,
            accumulation(),
            call_.in_place,
            call_.device != nullptr ? call_.device : std::string_view()};
  }

  Request request_with_data() {
    const Request result = request();
    for (const Argument& input : inputs_) {
      if (const auto* array = std::get_if<Array>(&input.value)) require_data(*array);
    }
    std::ranges::for_each(outputs_, require_data);
    return result;
  }

  CallMemory& memory() { return memory_; }

 private:
  Accumulation accumulation() const {
    const foveal_accumulation* given = call_.accumulate;
    return given != nullptr ? Accumulation{given->alpha, given->beta} : Accumulation{};
  }

  const foveal_call& call_;
  CallMemory memory_;
  std::span<const foveal_operand> operands_;
  std::pmr::vector<Setting> settings_;
  std::pmr::vector<Argument> inputs_;
  std::pmr::vector<Array> outputs_;
};

/// Runs `body` on the call, and names the operator in any error.
template <class Body>
auto reading(const foveal_call* given, const Body& body) {
  const foveal_call call = read_options(not_null(given, "call"));
  const Operation& operation = not_null(call.op, "op")->operation;
  try {
    CallReader reader(call);
    return body(reader);
  } catch (const Error& error) {
    throw naming(operation, error);
  }
}

/// The arguments of a plan, checked.
class Execution {
 public:
  Execution(const PlannedCall& call, const foveal_execution& given)
      : call_(call),
        inputs_(arrays_of(array_of(given.inputs, given.input_count, "inputs"), memory_)),
        outputs_(arrays_of(array_of(given.outputs, given.output_count, "outputs"), memory_)),
        workspace_(static_cast<std::byte*>(given.workspace)),
        results_(memory_.list<Datum>(0)) {
    if (outputs_.empty()) call.allocate(inputs_, results_, outputs_);
    call.check(inputs_, outputs_);
    std::ranges::for_each(inputs_, require_data);
    std::ranges::for_each(outputs_, require_data);
    require(workspace_ == nullptr ||
                std::cmp_greater_equal(given.workspace_bytes, call.workspace_bytes()),
            "expected a workspace of {} bytes, got {}", call.workspace_bytes(),
            given.workspace_bytes);
  }

  /// Gives the new tensors, if no outputs were named.
  std::span<Datum> run() {
    call_.execute(inputs_, outputs_, workspace_);
    return results_;
  }

 private:
  const PlannedCall& call_;
  CallMemory memory_;
  std::pmr::vector<Array> inputs_;
  std::pmr::vector<Array> outputs_;
  std::byte* workspace_;
  std::pmr::vector<Datum> results_;
};

/// Runs `body`, and names the plan's operator in any error.
template <class Body>
auto executing(const PlannedCall& call, const Body& body) {
  try {
    return body();
  } catch (const Error& error) {
    throw error.within(call.module().name);
  }
}

/// What must be held for the memory of an execution's values to last.
std::vector<Datum> values_in(const foveal_execution& execution) {
  std::vector<Datum> values;
  for (const std::span operands : {std::span(execution.inputs, execution.input_count),
                                   std::span(execution.outputs, execution.output_count)}) {
    for (const foveal_operand& operand : operands) {
      if (operand.kind == FOVEAL_OPERAND_VALUE) append_data(&operand.value, 1, values);
    }
  }
  return values;
}

/// Hands over a new value for each of `items`, or none if one cannot be made.
template <class Items, class Make>
void deliver(Items& items, foveal_value** results, size_t* count, const Make& make) {
  const size_t room = std::exchange(*not_null(count, "count"), items.size());
  require(items.size() <= room, "there is room for {} results, but it gives {}", room,
          items.size());
  const std::span handles = array_of(results, items.size(), "results");
  size_t made = 0;
  try {
    for (; made < items.size(); ++made) handles[made] = make(items[made]).release();
  } catch (...) {
    for (foveal_value*& handle : handles.first(made)) delete std::exchange(handle, nullptr);
    throw;
  }
}

std::unique_ptr<foveal_value> new_value(Datum& datum) {
  return std::make_unique<foveal_value>(std::move(datum));
}

}  // namespace

foveal_status foveal_invoke(const foveal_call* call, foveal_value** results, size_t* count) {
  return guarded([&] {
    reading(call, [&](CallReader& reader) {
      if (GraphBuilder* graph = reader.graph()) {
        return graph->atomically([&] {
          const std::vector<Symbol> symbols = reader.add_to(*graph);
          deliver(symbols, results, count, [&](Symbol symbol) {
            return new_symbol(graph->port_of(symbol), graph->shared_from_this());
          });
        });
      }
      const Interruptible interruptible;
      auto data = reader.memory().list<Datum>(1);
      foveal::call(reader.request_with_data(), data);
      deliver(data, results, count, new_value);
    });
  });
}

foveal_status foveal_infer(const foveal_call* call, foveal_value** results, size_t* count) {
  return guarded([&] {
    reading(call, [&](CallReader& reader) {
      const std::vector<Port> ports = infer(reader.request());
      deliver(ports, results, count, [](const Port& port) { return new_symbol(port, nullptr); });
    });
  });
}

const foveal_port* foveal_symbol_port(const foveal_value* symbol) {
  const Symbolic* symbolic = symbolic_of(symbol);
  return symbolic != nullptr ? symbolic->described.at(0) : nullptr;
}

foveal_status foveal_plan_create(const foveal_call* call, foveal_plan** plan) {
  return give(plan, [&] {
    return reading(call,
                   [](CallReader& reader) { return new foveal_plan(plan_call(reader.request())); });
  });
}

void foveal_plan_release(foveal_plan* plan) { delete plan; }

size_t foveal_plan_workspace_bytes(const foveal_plan* plan) {
  return plan != nullptr ? plan->call->workspace_bytes() : 0;
}

size_t foveal_plan_output_count(const foveal_plan* plan) {
  return plan != nullptr ? plan->outputs.size() : 0;
}

const foveal_port* foveal_plan_output(const foveal_plan* plan, size_t index) {
  return plan != nullptr ? plan->outputs.at(index) : nullptr;
}

foveal_status foveal_plan_execute(const foveal_plan* plan, const foveal_execution* execution,
                                  foveal_value** results) {
  return guarded([&] {
    executing(*not_null(plan, "plan")->call, [&] {
      const Interruptible interruptible;
      Execution ready(*plan->call, read_options(execution));
      const std::span<Datum> data = ready.run();
      size_t count = data.size();
      deliver(data, results, &count, new_value);
    });
  });
}

foveal_status foveal_plan_execute_async(const foveal_plan* plan, const foveal_execution* execution,
                                        const foveal_async_options* options, foveal_event** event) {
  return queue(options, event, [&] {
    const foveal_execution given = read_options(execution);
    const auto ready = executing(*not_null(plan, "plan")->call,
                                 [&] { return std::make_shared<Execution>(*plan->call, given); });
    return JobSpec{[call = plan->call, ready, kept = values_in(given)](StopSignal& stop) {
      stop.commit();
      const std::span<Datum> results = executing(*call, [&] { return ready->run(); });
      return std::vector(results.begin(), results.end());
    }};
  });
}
