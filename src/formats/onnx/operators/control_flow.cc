#include <algorithm>
#include <array>

#include "core/limits.h"
#include "formats/onnx/operators/adapter.h"
#include "graph/lowering.h"
#include "graph/repeat.h"
#include "ops/arithmetic.h"
#include "ops/branch.h"
#include "ops/movement.h"

namespace foveal::onnx {
namespace {

const Graph& subgraph(const NodeContext& node, std::string_view name) {
  return *node.get<std::shared_ptr<const Graph>>(name);
}

bool is_left_to_run(const NodeContext& node, Value setting) {
  return node.lowering().keeps_branches() && setting && !setting.is_constant();
}

std::vector<Value> plain_arrays(std::span<const Item> items) {
  std::vector<Value> arrays;
  for (const Item& item : items) arrays.push_back(plain_array(item));
  return arrays;
}

Results branch(const NodeContext& node) {
  const auto side = [&](Program& into, bool is_true) {
    return node.lowering().lower_subgraph(subgraph(node, is_true ? "then_branch" : "else_branch"),
                                          {}, into);
  };
  if (!is_left_to_run(node, node.input(0)))
    return side(node.program(), fetch_number(node.input(0)) != 0);
  return ops::branch(node.program(), node.input(0), [&](Program& into, bool is_true) {
    return plain_arrays(side(into, is_true));
  });
}

/// Splits what a body gives into the first `carried` items and the emitted rest.
Trip trip_of(std::span<const Item> outputs, size_t carried) {
  Trip trip{.carried = {outputs.begin(), outputs.begin() + static_cast<ptrdiff_t>(carried)}};
  for (const Item& item : outputs.subspan(carried)) trip.emitted.push_back(tensor_of(item));
  return trip;
}

/// After no trips, an emitted value has the declared type, with 0 for each unknown extent.
void declare_if_empty(Repeated& repeated, std::span<const Port> ports, Program& program) {
  if (!repeated.stacked.empty()) return;
  for (const Port& port : ports) {
    Type type{port.dtype.value_or(DType::f32), {0}};
    for (const Dimension& dimension : port.shape.value_or(std::vector<Dimension>())) {
      type.shape.push_back(std::max<int64_t>(dimension.extent, 0));
    }
    repeated.stacked.push_back(program.constant(Tensor(type)));
  }
}

Results results_of(Repeated repeated) {
  repeated.carried.insert(repeated.carried.end(), repeated.stacked.begin(), repeated.stacked.end());
  return std::move(repeated.carried);
}

/// A loop that emits nothing, and of which only the run knows whether it starts and when it ends.
Results open_loop(Program& program, Value limit, Value condition, const std::vector<Item>& initial,
                  const TripBody& body) {
  const auto allows = [&](Value wish, const Term& trip) {
    const Value wanted = wish ? reshape(cast(wish, DType::boolean), {})
                              : ops::full(program, {DType::boolean, {}}, 1);
    return limit ? wanted & (trip < reshape(cast(limit, DType::i64), {})) : wanted;
  };
  const std::vector<Value> start = plain_arrays(initial);
  const auto traced = [&](Value number, std::span<const Value> values) {
    const Trip trip = body(number, std::vector<Item>(values.begin(), values.end()));
    const std::vector<Value> next = plain_arrays(trip.carried);
    if (!std::ranges::equal(next, values, {}, &Value::type, &Value::type)) throw NeedsData();
    return LoopStep{allows(trip.keep_going, number + 1), next, {}};
  };
  // Traced outside the branch first, where a faulty body is an error and not a side that fails.
  loop(program, 1, start, traced);
  return ops::branch(program, allows(condition, 0), [&](Program& into, bool starts) {
    return starts ? loop(into, INT64_MAX, start, traced).carried : start;
  });
}

Results while_loop(const NodeContext& node) {
  const Graph& body = subgraph(node, "body");
  std::vector<Item> initial;
  for (int input = 2; input < node.input_count(); ++input) initial.push_back(node.item(input));
  const size_t carried = initial.size();
  require(body.outputs.size() > carried, "expected a body with at least {} outputs, got {}",
          carried + 1, body.outputs.size());
  const Value limit = node.optional(0);
  const Value condition = node.optional(1);
  const Value is_going =
      ops::full(node.program(), {DType::boolean, condition ? condition.shape() : Shape()}, 1);
  const auto trip_body = [&](Value number, std::span<const Item> items) {
    std::vector<Item> inputs{number, is_going};
    inputs.insert(inputs.end(), items.begin(), items.end());
    const std::vector<Item> outputs =
        node.lowering().lower_subgraph(body, inputs, number.program());
    Trip trip = trip_of(std::span(outputs).subspan(1), carried);
    trip.keep_going = tensor_of(outputs.front());
    return trip;
  };
  if (body.outputs.size() == carried + 1 &&
      (is_left_to_run(node, limit) || is_left_to_run(node, condition))) {
    return open_loop(node.program(), limit, condition, initial, trip_body);
  }
  int64_t max_trips = limit ? fetch_integer(limit) : INT64_MAX;
  if (condition && fetch_number(condition) == 0) max_trips = 0;
  Repeated repeated = repeat(node.program(), max_trips, std::move(initial), trip_body);
  declare_if_empty(repeated, std::span(body.outputs).subspan(1 + carried), node.program());
  return results_of(std::move(repeated));
}

/// Runs the body over the first axis of each of `sequences`.
Repeated scan_first_axis(const NodeContext& node, std::span<const Value> states,
                         std::span<const Value> sequences) {
  const Graph& body = subgraph(node, "body");
  require(body.outputs.size() >= states.size(), "expected a body with at least {} outputs, got {}",
          states.size(), body.outputs.size());
  const int64_t length = sequences.front().dim(0);
  for (const Value sequence : sequences) {
    require(sequence.dim(0) == length, "expected sequences of one length, got {} and {}", length,
            sequence.dim(0));
  }
  const auto trip_body = [&](Value number, std::span<const Item> items) {
    std::vector<Item> inputs(items.begin(), items.end());
    for (const Value sequence : sequences) inputs.emplace_back(gather(sequence, number, 0));
    return trip_of(node.lowering().lower_subgraph(body, inputs, number.program()), states.size());
  };
  Repeated repeated = repeat(node.program(), length, {states.begin(), states.end()}, trip_body);
  declare_if_empty(repeated, std::span(body.outputs).subspan(states.size()), node.program());
  return repeated;
}

/// Entry `index` of a list of axes or directions, which is all 0 if it is left out.
int64_t setting(const NodeContext& node, std::string_view name, size_t index) {
  if (!node.has(name)) return 0;
  const auto& settings = node.get<std::vector<int64_t>>(name);
  require(index < settings.size(), "attribute '{}' has too few values", name);
  return settings[index];
}

Value directed(Value x, int64_t direction) { return direction != 0 ? ops::flip(x, {0}) : x; }

/// Opset 8 scans each entry of a batch, up to its own length, and pads what is emitted with zeros.
Results scan_batch(const NodeContext& node, std::span<const Value> states,
                   std::span<const Value> sequences) {
  const int64_t batch = sequences.front().dim(0);
  require(batch <= limits::steps, "a batch of {} is past the limit of {}", batch, limits::steps);
  const int64_t longest = sequences.front().dim(1);
  const auto lengths = integers_from(node, "sequence_lens", 0);
  require(!lengths || std::ssize(*lengths) == batch, "expected {} lengths", batch);
  std::vector<std::vector<Value>> outputs(subgraph(node, "body").outputs.size());
  for (int64_t entry = 0; entry < batch; ++entry) {
    const int64_t length = lengths ? (*lengths)[entry] : longest;
    std::vector<Value> own_states;
    std::vector<Value> own_sequences;
    for (const Value state : states) own_states.push_back(ops::take(state, 0, entry));
    for (const Value sequence : sequences) {
      own_sequences.push_back(directed(slice(ops::take(sequence, 0, entry), 0, 0, length),
                                       setting(node, "directions", own_sequences.size())));
    }
    const Repeated repeated = scan_first_axis(node, own_states, own_sequences);
    auto output = outputs.begin();
    for (const Item& state : repeated.carried) (output++)->push_back(tensor_of(state));
    for (const Value stacked : repeated.stacked) {
      const Dims none = Dims::filled(stacked.rank(), 0);
      (output++)->push_back(
          ops::pad(stacked, none, none.with(0, longest - length), ops::PadMode::constant));
    }
  }
  std::vector<Value> results;
  for (const std::vector<Value>& entries : outputs) results.push_back(ops::stack(entries, 0));
  return results;
}

Results scan(const NodeContext& node) {
  const bool is_batched = node.version() < 9;
  std::vector<Value> inputs = node.inputs(is_batched ? 1 : 0);
  const int64_t count = node.get<int64_t>("num_scan_inputs");
  require(count > 0 && count <= std::ssize(inputs), "cannot scan {} of {} inputs", count,
          inputs.size());
  const std::span<Value> states = std::span(inputs).first(inputs.size() - count);
  const std::span<Value> sequences = std::span(inputs).last(count);
  if (is_batched) return scan_batch(node, states, sequences);

  for (size_t i = 0; i < sequences.size(); ++i) {
    sequences[i] = directed(ops::move_axis(sequences[i], setting(node, "scan_input_axes", i), 0),
                            setting(node, "scan_input_directions", i));
  }
  Repeated repeated = scan_first_axis(node, states, sequences);
  for (size_t i = 0; Value & stacked : repeated.stacked) {
    stacked = ops::move_axis(directed(stacked, setting(node, "scan_output_directions", i)), 0,
                             setting(node, "scan_output_axes", i));
    ++i;
  }
  return results_of(std::move(repeated));
}

constexpr auto control_flow_table = std::to_array<Operator>({
    {"If", "else_branch then_branch", branch},
    {"Loop", "body", while_loop},
    {"Scan",
     "body directions num_scan_inputs scan_input_axes scan_input_directions scan_output_axes "
     "scan_output_directions",
     scan},
});

}  // namespace

std::span<const Operator> control_flow_operators() { return control_flow_table; }

}  // namespace foveal::onnx
