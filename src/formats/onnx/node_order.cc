#include "formats/onnx/node_order.h"

#include <algorithm>

namespace foveal::onnx {
namespace {

constexpr int no_node = -1;

/// A node whose inputs, and then captures, are being visited.
struct Visit {
  int node;
  size_t next = 0;
};

[[noreturn]] void fail_on_cycle(std::span<const Node> nodes, std::span<const Visit> path,
                                int repeated) {
  constexpr size_t most_named = 8;
  const std::span cycle(std::ranges::find(path, repeated, &Visit::node), path.end());
  std::string names;
  for (const Visit& visit : cycle.first(std::min(cycle.size(), most_named))) {
    names += nodes[visit.node].label + " needs ";
  }
  fail(ErrorCode::invalid_model, "the graph has a cycle: {}{}", names,
       cycle.size() > most_named ? "..." : nodes[repeated].label);
}

}  // namespace

void sort_nodes(std::vector<Node>& nodes, Symbol first, Symbol end) {
  std::vector<int> producers(end - first, no_node);
  for (int index = 0; index < std::ssize(nodes); ++index) {
    for (const Symbol symbol : nodes[index].outputs) {
      if (symbol != no_symbol) producers[symbol - first] = index;
    }
  }

  enum class State : uint8_t { unseen, on_path, placed };
  std::vector<State> states(nodes.size());
  std::vector<int> order;
  std::vector<Visit> path;
  const auto enter = [&](int index) {
    if (index == no_node || states[index] == State::placed) return;
    if (states[index] == State::on_path) fail_on_cycle(nodes, path, index);
    states[index] = State::on_path;
    path.push_back({index});
  };
  for (int root = 0; root < std::ssize(nodes); ++root) {
    for (enter(root); !path.empty();) {
      const int index = path.back().node;
      const Node& node = nodes[index];
      const size_t next = path.back().next++;
      if (next == node.inputs.size() + node.captures.size()) {
        states[index] = State::placed;
        order.push_back(index);
        path.pop_back();
        continue;
      }
      const Symbol read =
          next < node.inputs.size() ? node.inputs[next] : node.captures[next - node.inputs.size()];
      if (read >= first) enter(producers[read - first]);
    }
  }

  if (std::ranges::is_sorted(order)) return;
  std::vector<Node> sorted;
  for (const int index : order) sorted.push_back(std::move(nodes[index]));
  nodes = std::move(sorted);
}

}  // namespace foveal::onnx
