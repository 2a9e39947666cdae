#include "quantize/placement.h"

#include <algorithm>
#include <cmath>

namespace foveal::quantizer {
namespace {

/// Its result has a range of its own, and all its inputs are data.
bool is_join(const OnnxIndex& index, const Node& node) {
  return is_any_of(node, {"Add", "Concat", "AveragePool", "GlobalAveragePool"}) &&
         std::ranges::none_of(node.inputs, [&](Symbol s) { return index.floats(s) != nullptr; });
}

/// Its result keeps within the range of its first input.
bool keeps_range(const Node& node) {
  if (is_standard(node, "Resize")) return attribute_or<std::string>(node, "mode", "") != "cubic";
  if (is_standard(node, "MaxPool")) return node.outputs.size() == 1;
  return is_any_of(node, {"Flatten", "Identity", "Reshape", "Slice", "Split", "Squeeze",
                          "Transpose", "Unsqueeze"});
}

/// The tensors from which one of the layers is reached without leaving 8 bits.
std::unordered_set<Symbol> leading_to(const OnnxIndex& index,
                                      const std::unordered_set<const Node*>& layers) {
  std::unordered_set<Symbol> leading;
  for (size_t i = index.nodes().size(); i-- > 0;) {
    const Node& node = index.nodes()[i];
    const bool leads =
        std::ranges::any_of(node.outputs, [&](Symbol s) { return leading.contains(s); });
    if (leads && is_join(index, node)) {
      leading.insert(node.inputs.begin(), node.inputs.end());
    } else if (layers.contains(&node) ||
               (leads && (keeps_range(node) || clip_bounds(index, node)))) {
      leading.insert(input_of(node, 0));
    }
  }
  return leading;
}

}  // namespace

Placement::Placement(const OnnxIndex& index, std::span<const Layer> chosen) {
  for (const Layer& layer : chosen) layers.insert(layer.node);
  const std::unordered_set<Symbol> leading = leading_to(index, layers);
  const auto is_stored = [&](Symbol symbol) { return stored.contains(symbol); };
  const auto store_after_clip = [&](Symbol result) {
    const Node* next = index.sole_reader(result);
    if (next != nullptr && clip_bounds(index, *next)) result = next->outputs.front();
    stored[result] = result;
  };
  for (const Node& node : index.nodes()) {
    if (layers.contains(&node)) {
      // A product may give floats, but runtimes take a convolution in 8 bits only if it ends so.
      if (node.op->name == "Conv") store_after_clip(node.outputs.front());
    } else if (is_join(index, node) && leading.contains(node.outputs.front()) &&
               std::ranges::any_of(node.inputs, is_stored)) {
      joins.insert(&node);
      store_after_clip(node.outputs.front());
    } else if (keeps_range(node) && is_stored(input_of(node, 0))) {
      for (const Symbol output : node.outputs) {
        if (leading.contains(output)) stored[output] = stored[node.inputs[0]];
      }
    }
  }
}

std::span<const Symbol> Placement::quantized_inputs(const Node& node) const {
  if (joins.contains(&node)) return node.inputs;
  return std::span(node.inputs).first(layers.contains(&node) ? 1 : 0);
}

std::optional<std::pair<double, double>> clip_bounds(const OnnxIndex& index, const Node& node) {
  if (is_standard(node, "Relu")) return std::pair(0.0, HUGE_VAL);
  if (!is_standard(node, "Clip")) return {};
  const auto bound = [&](size_t input, double fallback) {
    const Symbol symbol = input_of(node, input);
    return symbol == no_symbol ? std::vector{fallback} : index.numbers(symbol, 1);
  };
  const std::vector<double> low = bound(1, -HUGE_VAL), high = bound(2, HUGE_VAL);
  if (low.empty() || high.empty()) return {};
  return std::pair(low[0], high[0]);
}

}  // namespace foveal::quantizer
