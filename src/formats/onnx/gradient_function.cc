#include "formats/onnx/gradient_function.h"

#include <algorithm>
#include <set>

#include "graph/operator.h"
#include "ops/arithmetic.h"
#include "ops/elementwise.h"
#include "ops/fetch.h"

namespace foveal::onnx {
namespace {

using Symbols = std::set<Symbol>;

template <class T>
const T* attribute_of(const Node& node, std::string_view name) {
  const auto found = std::ranges::find_if(
      node.attributes, [&](const auto& attribute) { return attribute.first == name; });
  return found != node.attributes.end() ? std::get_if<T>(&found->second) : nullptr;
}

bool has_any(const Symbols& set, std::span<const Symbol> symbols) {
  return std::ranges::any_of(symbols, [&](Symbol s) { return s != no_symbol && set.contains(s); });
}

/// Dropout by the mask in its fourth input.
Results drop_again(const NodeContext& node) {
  const Value x = node.input(0);
  if (!node.optional(2) || ops::fetch_number(node.input(2)) == 0) return x;
  const Value wide = ops::widen(x);
  const Value ratio =
      node.optional(1) ? cast(reshape(node.input(1), {}), wide.dtype()) : scalar_like(wide, 0.5);
  return cast(ops::where(node.input(3), wide / (1 - ratio), 0), x.dtype());
}

constexpr Operator dropout_by_mask{"Dropout", "", drop_again};

/// A copy of `node` for the function. That of a Dropout reads the original's mask.
Node copy_for_function(Node& node, FunctionRef<Symbol(Symbol beside)> new_symbol) {
  Node copy = node;
  if (node.op == nullptr || node.op->name != dropout_by_mask.name || node.inputs.size() != 3 ||
      node.outputs.empty() || node.outputs[0] == no_symbol) {
    return copy;
  }
  node.outputs.resize(2, no_symbol);
  if (node.outputs[1] == no_symbol) node.outputs[1] = new_symbol(node.outputs[0]);
  copy.op = &dropout_by_mask;
  copy.inputs.push_back(node.outputs[1]);
  copy.outputs.resize(1);
  return copy;
}

}  // namespace

bool is_gradient(const Node& node) { return node.op != nullptr && node.op->name == "Gradient"; }

void capture_named_tensors(Node& node, FunctionRef<Symbol(std::string_view)> find) {
  const auto* xs = attribute_of<std::vector<std::string>>(node, "xs");
  const auto* zs = attribute_of<std::vector<std::string>>(node, "zs");
  const auto* y = attribute_of<std::string>(node, "y");
  require(xs != nullptr && y != nullptr, "expected names in attribute 'xs', and one in 'y'");
  std::vector<std::string> names = *xs;
  if (zs != nullptr) names.insert(names.end(), zs->begin(), zs->end());
  require(node.inputs.size() == names.size() && node.outputs.size() <= xs->size(),
          "expected {} inputs and at most {} outputs, got {} and {}", names.size(), xs->size(),
          node.inputs.size(), node.outputs.size());
  node.captures.clear();
  for (Symbols seen; const std::string& name : names) {
    node.captures.push_back(find(name));
    require(seen.insert(node.captures.back()).second, "'{}' is named twice in 'xs' and 'zs'", name);
  }
  node.captures.push_back(find(*y));
}

void add_gradient_function(Node& node, std::span<Node> before, Symbol first,
                           FunctionRef<Symbol(Symbol beside)> new_symbol) {
  if (std::ranges::min(node.captures) < first) {
    fail(ErrorCode::unsupported, "{}: 'xs', 'zs' and 'y' must name tensors of the node's own graph",
         node.label);
  }
  const auto function = std::make_shared<Graph>();
  const Symbol y = node.captures.back();
  const Symbols given(node.captures.begin(), node.captures.end() - 1);
  for (const Symbol symbol : std::span(node.captures).first(given.size()))
    function->inputs.push_back({.symbol = symbol});
  function->outputs.push_back({.symbol = y});

  Symbols inside = given;
  for (Node& other : before) {
    if (!has_any(inside, other.inputs) && !has_any(inside, other.captures)) continue;
    Node& copy = function->nodes.emplace_back(copy_for_function(other, new_symbol));
    inside.insert(copy.outputs.begin(), copy.outputs.end());
    // A tensor that is given is not computed, though its node may be needed for another.
    std::ranges::replace_if(
        copy.outputs, [&](Symbol symbol) { return given.contains(symbol); }, no_symbol);
  }

  Symbols needed{y};
  std::vector<Node> kept;
  for (size_t index = function->nodes.size(); index-- > 0;) {
    Node& other = function->nodes[index];
    if (!has_any(needed, other.outputs)) continue;
    needed.insert(other.inputs.begin(), other.inputs.end());
    needed.insert(other.captures.begin(), other.captures.end());
    kept.push_back(std::move(other));
  }
  std::ranges::reverse(kept);
  function->nodes = std::move(kept);

  needed.erase(no_symbol);
  node.captures.clear();
  std::ranges::set_difference(needed, inside, std::back_inserter(node.captures));
  node.attributes.emplace(node.attributes.begin(), gradient_function, function);
}

}  // namespace foveal::onnx
