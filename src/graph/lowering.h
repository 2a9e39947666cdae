#pragma once

#include <functional>
#include <span>
#include <vector>

#include "graph/operator.h"

namespace foveal {

/// Turns a module's graph into primitives, for inputs whose shapes are known.
class Lowering {
 public:
  /// With `keeps_branches`, a branch or a trip count that depends on data is left to the run, where
  /// it is otherwise fetched.
  Lowering(const Module& module, Program& program, bool keeps_branches = false);

  /// Lowers the nodes that `wanted` depend on.
  std::vector<Item> lower(const Graph& graph, std::span<const Item> inputs,
                          std::span<const Symbol> wanted);
  /// Lowers a branch or one trip of a loop, and gives its outputs. `into` is `program()` meanwhile:
  /// the same as before, or the body of a loop that is being traced.
  std::vector<Item> lower_subgraph(const Graph& graph, std::span<const Item> inputs, Program& into);

  /// The steps of `lower`, for callers that go node by node. Nothing is dropped after its last use.
  void bind(const Graph& graph, std::span<const Item> inputs);
  void lower_node(const Node& node);

  /// Shows it each symbol's item from now on, in subgraphs once for every trip.
  using Observer = std::function<void(Symbol, const Item&)>;
  void set_observer(Observer observer) { observer_ = std::move(observer); }

  Program& program() const { return *program_; }
  bool keeps_branches() const { return keeps_branches_; }
  const Item& item(Symbol symbol) const;
  /// The values of the main program that nodes still to be lowered may read.
  std::vector<Id> live_values() const;

 private:
  void define(Symbol symbol, Item item);

  Program* root_;
  Program* program_;
  int depth_ = 0;
  bool keeps_branches_;
  Observer observer_;
  int64_t unrolled_nodes_ = 0;

  // By symbol.
  std::vector<Item> items_;
  std::vector<int> depths_;
  std::vector<bool> is_in_root_;
};

/// The arrays that an item or datum holds, if any.
template <class T>
std::span<const T> members(const OneOrMany<T>& item) {
  if (const auto* one = std::get_if<T>(&item)) return {one, 1};
  if (const auto* many = std::get_if<std::vector<T>>(&item)) return *many;
  return {};
}

/// The same structure, with `function` applied to each array.
template <class To, class From, class Function>
OneOrMany<To> map_members(const OneOrMany<From>& item, const Function& function) {
  if (const auto* one = std::get_if<From>(&item)) return function(*one);
  if (std::holds_alternative<std::monostate>(item)) return {};
  std::vector<To> mapped;
  for (const From& member : members(item)) mapped.push_back(function(member));
  return mapped;
}

}  // namespace foveal
