#include "train/network.h"

#include <algorithm>
#include <set>

#include "graph/graph_index.h"
#include "graph/lowering.h"
#include "graph/nodes.h"
#include "ops/movement.h"
#include "train/editing.h"
#include "train/training_nodes.h"

namespace foveal::train {
namespace {

int64_t fixed_batch(const std::vector<Port>& inputs) {
  std::set<int64_t> extents;
  for (const Port& port : inputs)
    extents.insert(port.shape && !port.shape->empty() ? port.shape->front().extent : -1);
  return extents.size() == 1 ? *extents.begin() : -1;
}

/// A loss that starts with a softmax or a sigmoid takes what goes into the model's own.
Symbol scores_behind(const Module& module, Symbol output, Loss loss) {
  const GraphIndex index(module);
  const std::string_view last = loss == Loss::cross_entropy           ? "Softmax softmax"
                                : loss == Loss::sigmoid_cross_entropy ? "Sigmoid sigmoid"
                                                                      : "";
  const Node* node = index.producer(output);
  while (node != nullptr && is_one_of(*node, "Identity")) node = index.producer(input_of(*node, 0));
  return node != nullptr && is_one_of(*node, last) ? input_of(*node, 0) : output;
}

Symbol output_named(const Module& module, const std::string& name) {
  const std::vector<Port>& outputs = module.graph.outputs;
  require(!outputs.empty(), "the model has no outputs");
  if (name.empty()) return outputs.front().symbol;
  const auto port = std::ranges::find(outputs, name, &Port::name);
  return port != outputs.end() ? port->symbol : module.find(name);
}

}  // namespace

Network::Network(Module module, const Options& options)
    : module_(std::move(module)), export_batch_(fixed_batch(module_.graph.inputs)) {
  for (const Port& port : module_.graph.inputs) {
    if (port.is_sequence || port.dtype == DType::string) {
      fail(ErrorCode::unsupported, "input '{}': training takes arrays of numbers, not {}",
           port.name, port);
    }
  }
  untie_weights(module_);
  const Symbol output = output_named(module_, options.output);
  std::vector<Symbol> head;
  if (options.classes > 0) head = replace_head(module_, output, options.classes, options.seed);
  scores_ = scores_behind(module_, output, options.loss);
  state_ = choose_parameters(module_, scores_, options, head);
  trained_count_ = state_.size();
  next_symbol_ = static_cast<Symbol>(module_.symbol_names.size());
  make_graphs(options);
}

void Network::make_graphs(const Options& options) {
  const GraphIndex index(module_);
  const Symbol key = next_symbol_++;
  inference_ = module_.graph;
  std::vector<Symbol> batches;
  std::set<Symbol> per_sample;
  for (const Port& port : inference_.inputs) per_sample.insert(port.symbol);
  for (Node& node : inference_.nodes) {
    const auto is_per_sample = [&](Symbol symbol) { return per_sample.contains(symbol); };
    if (std::ranges::none_of(node.inputs, is_per_sample)) continue;
    std::ranges::remove_copy(node.outputs, std::inserter(per_sample, per_sample.end()), no_symbol);
    if (export_batch_ > 0 && is_one_of(node, "Reshape") &&
        index.constant(input_of(node, 1)) != nullptr) {
      reshaped_.push_back(node.inputs[0]);
      reshape_any_batch(node, batches.emplace_back(next_symbol_++), export_batch_);
    }
  }

  training_ = inference_;
  for (int64_t position = 0; Node & node : training_.nodes) {
    const Node* before = index.producer(input_of(node, 0));
    if (is_one_of(node, "Dropout dropout") && !options.skips_dropout) {
      drop_by_key(node, key, position);
    } else if (is_one_of(node, "BatchNormalization batch_norm") && !options.freezes_statistics) {
      train_batch_norm(node);
    } else if (is_one_of(node, "DequantizeLinear") && before != nullptr &&
               is_one_of(*before, "QuantizeLinear") &&
               attribute_or<int64_t>(node, "block_size", 0) == 0) {
      dequantize_straight_through(node, input_of(*before, 0));
    }
    ++position;
  }

  for (Graph* graph : {&training_, &inference_}) {
    std::set<Symbol> held;
    for (const Parameter& parameter : state_) {
      graph->inputs.push_back({.symbol = parameter.symbol});
      held.insert(parameter.symbol);
    }
    graph->inputs.push_back({.symbol = key});
    for (const Symbol batch : batches) graph->inputs.push_back({.symbol = batch});
    std::erase_if(graph->constants, [&](const auto& entry) { return held.contains(entry.first); });
  }
}

/// One whose own weights are frozen keeps its statistics too.
void Network::train_batch_norm(Node& node) {
  const std::optional<BatchNormInputs> inputs = batch_norm_inputs(node);
  if (!inputs) return;
  const auto is_held = [this](Symbol symbol) {
    return std::ranges::count(state_, symbol, &Parameter::symbol) > 0;
  };
  const auto constant = [this](Symbol symbol) {
    return std::ranges::find(module_.graph.constants, symbol, &std::pair<Symbol, Tensor>::first);
  };
  const auto none = module_.graph.constants.end();
  const bool has_weights = inputs->scale != no_symbol || inputs->bias != no_symbol;
  if (has_weights && !is_held(inputs->scale) && !is_held(inputs->bias)) return;
  if (constant(inputs->mean) == none || constant(inputs->variance) == none) return;

  node.outputs.resize(3, no_symbol);
  for (size_t output = 1; const Symbol statistic : {inputs->mean, inputs->variance}) {
    Symbol& updated = node.outputs[output++];
    if (updated == no_symbol) updated = next_symbol_++;
    // Of the nodes that share their statistics, the first updates them.
    if (is_held(statistic)) continue;
    const Type& type = constant(statistic)->second.type();
    state_.push_back({statistic, type, Dims::range(0, type.shape.size())});
    new_statistics_.push_back(updated);
  }
  normalize_by_batch(node, *inputs);
}

Port Network::port_for_batch(size_t index, int64_t batch) const {
  Port port = module_.graph.inputs[index];
  if (export_batch_ > 0 && port.shape) port.shape->front().extent = batch;
  return port;
}

std::vector<Value> Network::lower(Mode mode, std::span<const Value> inputs,
                                  std::span<const Value> state, Value key,
                                  std::span<const Symbol> wanted) const {
  const bool is_exported = export_batch_ <= 0 || inputs.front().dim(0) == export_batch_;
  return lower_graph(mode, inputs, state, key,
                     is_exported ? std::vector(reshaped_.size(), false)
                                 : find_batch_reshapes(mode, inputs, wanted),
                     wanted);
}

/// Which of `reshaped_` start with the batch. An extent may be a multiple of its size by chance, so
/// the graph is tried at a large prime.
std::vector<bool> Network::find_batch_reshapes(Mode mode, std::span<const Value> inputs,
                                               std::span<const Symbol> wanted) const {
  constexpr int64_t prime = 1009;
  Program program;
  std::vector<Value> data, state;
  for (const Value input : inputs)
    data.push_back(program.input({input.dtype(), input.shape().with(0, prime)}));
  for (const Parameter& parameter : state_) state.push_back(program.input(parameter.held_type()));
  try {
    std::vector<Symbol> symbols = reshaped_;
    symbols.insert(symbols.end(), wanted.begin(), wanted.end());
    std::vector found(reshaped_.size(), true);
    const std::vector<Value> values =
        lower_graph(mode, data, state, program.input({DType::u32, {}}), found, symbols);
    for (size_t i = 0; i < found.size(); ++i)
      found[i] = values[i].rank() > 0 && values[i].dim(0) % prime == 0;
    return found;
  } catch (const NeedsData&) {
    throw;
  } catch (const Error& error) {
    fail(ErrorCode::unsupported,
         "the graph fixes its batch size at {}, so it cannot take {} (on trial at {}: {})",
         export_batch_, inputs.front().dim(0), prime, std::string_view(error.what()));
  }
}

std::vector<Value> Network::lower_graph(Mode mode, std::span<const Value> inputs,
                                        std::span<const Value> state, Value key,
                                        const std::vector<bool>& starts_with_batch,
                                        std::span<const Symbol> wanted) const {
  std::vector<Item> items(inputs.begin(), inputs.end());
  for (size_t i = 0; i < state_.size(); ++i) {
    items.emplace_back(
        transpose(cast(state[i], state_[i].type.dtype), inverse_permutation(state_[i].order)));
  }
  items.emplace_back(key);
  for (const bool follows : starts_with_batch) {
    Item& item = items.emplace_back();
    if (follows) item = inputs.front();
  }
  std::vector<Symbol> symbols(wanted.begin(), wanted.end());
  if (mode == Mode::training)
    symbols.insert(symbols.end(), new_statistics_.begin(), new_statistics_.end());

  Lowering lowering(module_, key.program());
  std::vector<Value> results;
  for (const Item& item :
       lowering.lower(mode == Mode::training ? training_ : inference_, items, symbols)) {
    const Value* value = std::get_if<Value>(&item);
    require(value != nullptr && value->dtype() != DType::string,
            "training takes outputs that are arrays of numbers");
    results.push_back(*value);
  }
  return results;
}

}  // namespace foveal::train
