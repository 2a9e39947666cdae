#include "formats/onnx/gradient_function.h"

#include <algorithm>

#include "graph/nodes.h"
#include "graph/operator.h"
#include "ops/fetch.h"
#include "ops/random.h"

namespace foveal::onnx {
namespace {

bool has_any(const SymbolSet& set, std::span<const Symbol> symbols) {
  return std::ranges::any_of(symbols, [&](Symbol s) { return s != no_symbol && set.contains(s); });
}

/// Dropout by the mask in its fourth input.
Results drop_again(const NodeContext& node) {
  const Value x = node.input(0);
  if (!node.optional(2) || ops::fetch_number(node.input(2)) == 0) return x;
  const Value ratio = node.optional(1) ? reshape(node.input(1), {}) : scalar_like(x, 0.5);
  return ops::dropout_by_mask(x, ratio, node.input(3));
}

constexpr Operator repeated_dropout{"Dropout", "", drop_again};

/// A copy of `node` for the function. That of a Dropout reads the original's mask.
Node copy_for_function(Node& node, FunctionRef<Symbol(Symbol beside)> new_symbol) {
  Node copy = node;
  if (node.op == nullptr || node.op->name != repeated_dropout.name || node.inputs.size() != 3 ||
      node.outputs.empty() || node.outputs[0] == no_symbol) {
    return copy;
  }
  node.outputs.resize(2, no_symbol);
  if (node.outputs[1] == no_symbol) node.outputs[1] = new_symbol(node.outputs[0]);
  copy.op = &repeated_dropout;
  copy.inputs.push_back(node.outputs[1]);
  copy.outputs.resize(1);
  return copy;
}

}  // namespace

bool is_gradient(const Node& node) { return node.op != nullptr && node.op->name == "Gradient"; }

void capture_named_tensors(Node& node, FunctionRef<Symbol(std::string_view)> find) {
  const auto* xs = attribute_if<std::vector<std::string>>(node, "xs");
  const auto* zs = attribute_if<std::vector<std::string>>(node, "zs");
  const auto* y = attribute_if<std::string>(node, "y");
  require(xs != nullptr && y != nullptr, "expected names in attribute 'xs', and one in 'y'");
  std::vector<std::string> names = *xs;
  if (zs != nullptr) names.insert(names.end(), zs->begin(), zs->end());
  require(node.inputs.size() == names.size() && node.outputs.size() <= xs->size(),
          "expected {} inputs and at most {} outputs, got {} and {}", names.size(), xs->size(),
          node.inputs.size(), node.outputs.size());
  node.captures.clear();
  for (SymbolSet seen; const std::string& name : names) {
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
  const SymbolSet given(node.captures.begin(), node.captures.end() - 1);
  for (const Symbol symbol : std::span(node.captures).first(given.size()))
    function->inputs.push_back({.symbol = symbol});
  function->outputs.push_back({.symbol = y});

  SymbolSet inside = given;
  for (Node& other : before) {
    if (!has_any(inside, other.inputs) && !has_any(inside, other.captures)) continue;
    Node& copy = function->nodes.emplace_back(copy_for_function(other, new_symbol));
    inside.insert(copy.outputs.begin(), copy.outputs.end());
    // A tensor that is given is not computed, though its node may be needed for another.
    std::ranges::replace_if(
        copy.outputs, [&](Symbol symbol) { return given.contains(symbol); }, no_symbol);
  }

  SymbolSet needed{y};
  keep_nodes_behind(function->nodes, needed);
  node.captures.clear();
  std::ranges::copy_if(needed, std::back_inserter(node.captures),
                       [&](Symbol symbol) { return !inside.contains(symbol); });
  std::ranges::sort(node.captures);
  node.attributes.emplace(node.attributes.begin(), gradient_function, function);
}

}  // namespace foveal::onnx
