#include "graph/lowering.h"

#include <algorithm>
#include <unordered_set>
#include <utility>

#include "core/limits.h"
#include "core/scope_exit.h"
#include "core/stop_signal.h"

namespace foveal {
namespace {

/// Constants up to this size are named by content, so that equal ones are shared and matched.
constexpr int64_t most_hashed_bytes = 128;

/// A node to lower, and the symbols that nothing reads after it.
struct Visit {
  const Node* node;
  std::vector<Symbol> last_uses;
};

std::vector<Visit> visits_for(const Graph& graph, std::span<const Symbol> wanted) {
  std::unordered_set<Symbol> needed(wanted.begin(), wanted.end());
  needed.reserve(2 * graph.nodes.size());
  std::vector<Visit> visits;
  for (size_t index = graph.nodes.size(); index-- > 0;) {
    const Node* node = &graph.nodes[index];
    if (std::ranges::none_of(node->outputs, [&](Symbol s) { return needed.contains(s); })) continue;
    Visit& visit = visits.emplace_back(Visit{node, {}});
    for (const std::vector<Symbol>* symbols : {&node->inputs, &node->captures}) {
      for (const Symbol symbol : *symbols) {
        if (symbol != no_symbol && needed.insert(symbol).second) visit.last_uses.push_back(symbol);
      }
    }
  }
  std::ranges::reverse(visits);
  return visits;
}

}  // namespace

Lowering::Lowering(const Module& module, Program& program, bool keeps_branches)
    : root_(&program),
      program_(&program),
      keeps_branches_(keeps_branches),
      items_(module.symbol_names.size()),
      depths_(items_.size()),
      is_in_root_(items_.size()) {}

std::vector<Item> Lowering::lower_subgraph(const Graph& graph, std::span<const Item> inputs,
                                           Program& into) {
  require(depth_ < limits::nesting, "subgraphs nest deeper than the limit of {}", limits::nesting);
  // A body may be traced more than once at each level of nesting, and add no step.
  constexpr int64_t nodes_per_step = 4;
  unrolled_nodes_ += 1 + std::ssize(graph.nodes);
  require(unrolled_nodes_ <= nodes_per_step * limits::steps,
          "loops and branches unroll to more than {} nodes, {} times the limit on steps",
          nodes_per_step * limits::steps, nodes_per_step);
  check_stop();  // A loop that is unrolled may go on for long.
  const ScopeExit restore([this, outer = std::exchange(program_, &into), origin = into.origin()] {
    program_->set_origin(origin);
    program_ = outer;
    --depth_;
  });
  ++depth_;
  std::vector<Symbol> outputs;
  for (const Port& port : graph.outputs) outputs.push_back(port.symbol);
  return lower(graph, inputs, outputs);
}

std::vector<Item> Lowering::lower(const Graph& graph, std::span<const Item> inputs,
                                  std::span<const Symbol> wanted) {
  bind(graph, inputs);
  for (const Visit& visit : visits_for(graph, wanted)) {
    lower_node(*visit.node);
    for (const Symbol symbol : visit.last_uses) {
      // A subgraph's last use of an outer symbol need not be the last of all.
      if (depths_[symbol] == depth_) items_[symbol] = {};
    }
  }
  std::vector<Item> results;
  for (const Symbol symbol : wanted) results.push_back(item(symbol));
  return results;
}

void Lowering::bind(const Graph& graph, std::span<const Item> inputs) {
  require(inputs.size() == graph.inputs.size(), "expected {} inputs for the graph, got {}",
          graph.inputs.size(), inputs.size());
  for (size_t i = 0; i < inputs.size(); ++i) define(graph.inputs[i].symbol, inputs[i]);
  for (const auto& [symbol, tensor] : graph.constants) {
    define(symbol, tensor.bytes() <= most_hashed_bytes
                       ? root_->constant(tensor.aligned())
                       : root_->constant(tensor, fingerprint_of("symbol", symbol)));
  }
}

void Lowering::lower_node(const Node& node) {
  root_->set_origin(&node.label);
  program_->set_origin(&node.label);
  // Work on outer values alone would go to the outer program, and be done whichever way a branch
  // goes.
  std::vector<std::pair<Symbol, Value>> outer;
  const ScopeExit restore([&] {
    for (const auto& [symbol, value] : outer) items_[symbol] = value;
  });
  for (const Symbol symbol : keeps_branches_ ? std::span(node.inputs) : std::span<const Symbol>()) {
    const auto* value = std::get_if<Value>(&item(symbol));
    if (value == nullptr || value->is_constant() || &value->program() == program_) continue;
    outer.emplace_back(symbol, *value);
    items_[symbol] = program_->capture(*value);
  }
  try {
    Results results = node.op->lower(NodeContext(*this, node));
    for (size_t i = 0; i < node.outputs.size(); ++i) {
      if (node.outputs[i] == no_symbol) continue;
      require(i < results.items.size(), "expected at most {} outputs, got {}", results.items.size(),
              node.outputs.size());
      define(node.outputs[i], std::move(results.items[i]));
    }
  } catch (const NeedsData&) {
    throw;
  } catch (const Error& error) {
    throw error.within(node.label);
  }
}

void Lowering::define(Symbol symbol, Item item) {
  for (const Value value : members(item)) {
    require(value.rank() <= limits::rank, "{} is past the limit of {} axes", value.type(),
            limits::rank);
  }
  // A module that is still being built gains symbols.
  if (symbol >= std::ssize(items_)) {
    items_.resize(symbol + 1);
    depths_.resize(symbol + 1);
    is_in_root_.resize(symbol + 1);
  }
  is_in_root_[symbol] =
      std::ranges::all_of(members(item), [this](Value value) { return &value.program() == root_; });
  if (observer_) observer_(symbol, item);
  items_[symbol] = std::move(item);
  depths_[symbol] = depth_;
}

const Item& Lowering::item(Symbol symbol) const {
  static const Item nothing;
  return symbol == no_symbol ? nothing : items_[symbol];
}

std::vector<Id> Lowering::live_values() const {
  std::vector<Id> ids;
  for (size_t symbol = 0; symbol < items_.size(); ++symbol) {
    if (!is_in_root_[symbol]) continue;
    for (const Value value : members(items_[symbol])) {
      if (!value.is_constant()) ids.push_back(value.id());
    }
  }
  return ids;
}

}  // namespace foveal
