#pragma once

#include <string_view>
#include <vector>

#include "graph/graph.h"
#include "ir/program.h"

namespace foveal {

class Lowering;

using Item = OneOrMany<Value>;

/// What a node gives: an item for each of its outputs. Items that it has no use for are dropped.
struct Results {
  Results(Value value) : items{value} {}
  /// One output for each value.
  Results(const std::vector<Value>& values) : items(values.begin(), values.end()) {}
  Results(std::initializer_list<Value> values) : items(values.begin(), values.end()) {}
  Results(std::vector<Item> items) : items(std::move(items)) {}

  std::vector<Item> items;
};

/// A node as its operator sees it while it is lowered. Errors get the node's label added.
class NodeContext {
 public:
  NodeContext(Lowering& lowering, const Node& node) : lowering_(&lowering), node_(&node) {}

  Lowering& lowering() const { return *lowering_; }
  Program& program() const;
  const Node& node() const { return *node_; }
  int version() const { return node_->version; }

  int input_count() const { return static_cast<int>(node_->inputs.size()); }
  /// Nothing, if the input was left out.
  const Item& item(int index) const;
  /// A tensor that must be there.
  Value input(int index) const;
  /// A tensor, or no value if it was left out.
  Value optional(int index) const;
  /// The tensors from `first` on.
  std::vector<Value> inputs(int first = 0) const;
  const std::vector<Value>& sequence(int index) const;

  int output_count() const { return static_cast<int>(node_->outputs.size()); }
  bool has_output(int index) const {
    return index < output_count() && node_->outputs[index] != no_symbol;
  }

  bool has(std::string_view name) const { return find(name) != nullptr; }
  /// An attribute that must be there. `T` is one of the kinds in `Attribute`.
  template <class T>
  const T& get(std::string_view name) const {
    const Attribute* attribute = find(name);
    require(attribute != nullptr, "attribute '{}' is missing", name);
    const T* value = std::get_if<T>(attribute);
    if (value == nullptr) fail_on_kind(name, Attribute(std::in_place_type<T>), *attribute);
    return *value;
  }
  int64_t integer(std::string_view name, int64_t fallback) const;
  bool flag(std::string_view name, bool fallback = false) const;
  double number(std::string_view name, double fallback) const;
  std::string_view text(std::string_view name, std::string_view fallback) const;
  Dims dims(std::string_view name, const Dims& fallback = {}) const;

 private:
  const Attribute* find(std::string_view name) const;
  [[noreturn]] static void fail_on_kind(std::string_view name, const Attribute& expected,
                                        const Attribute& actual);

  Lowering* lowering_;
  const Node* node_;
};

/// An entry of an operator table.
struct Operator {
  std::string_view name;
  /// The attributes that it takes, separated by spaces. A node with any other is refused, since
  /// ignoring one could give a wrong answer.
  std::string_view attributes;
  Results (*lower)(const NodeContext& node);
};

}  // namespace foveal
