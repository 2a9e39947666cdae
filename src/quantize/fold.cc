#include "quantize/fold.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <unordered_set>

#include "quantize/layers.h"

namespace foveal::quantizer {
namespace {

/// y = scales * x + shifts, by channel.
struct Affine {
  std::vector<double> scales, shifts;
};

std::optional<Affine> batch_norm_of(const OnnxIndex& index, const Node& node, int64_t channels) {
  if (node.outputs.size() != 1 || attribute_or<int64_t>(node, "training_mode", 0) != 0) return {};
  std::array<std::vector<double>, 4> parts;
  for (size_t i = 0; i < parts.size(); ++i) {
    parts[i] = index.numbers(input_of(node, i + 1), channels);
    if (parts[i].empty()) return {};
  }
  auto& [scales, shifts, means, variances] = parts;
  const double epsilon = attribute_or(node, "epsilon", 1e-5);
  for (int64_t i = 0; i < channels; ++i) {
    scales[i] /= std::sqrt(variances[i] + epsilon);
    shifts[i] -= means[i] * scales[i];
  }
  return Affine{scales, shifts};
}

/// What `node` does to `x`, a result of `layer`.
std::optional<Affine> affine_of(const OnnxIndex& index, const Layer& layer, const Node& node,
                                Symbol x) {
  const int64_t channels = layer.outputs();
  if (is_standard(node, "BatchNormalization")) return batch_norm_of(index, node, channels);
  if (!is_any_of(node, {"Add", "Mul"})) return {};
  const std::vector<double> numbers = channel_numbers(index, layer, other_input(node, x));
  if (numbers.empty()) return {};
  return node.op->name == "Add" ? Affine{std::vector(channels, 1.0), numbers}
                                : Affine{numbers, std::vector(channels, 0.0)};
}

Tensor scaled_weights(const Layer& layer, const std::vector<double>& scales) {
  Tensor weights = layer.weights->clone();
  float* each = weights.elements<float>().data();
  for_each_weight(weights.shape(), layer.output_axis, [&](int64_t at, int64_t output, int64_t) {
    each[at] = static_cast<float>(each[at] * scales[output]);
  });
  return weights;
}

}  // namespace

Module fold_into_layers(const Module& module) {
  const OnnxIndex index(module);
  Editor editor(module, opset_of(module));
  std::unordered_map<const Node*, Node> replaced;
  std::unordered_set<const Node*> folded;
  for (const Layer& layer : find_layers(index)) {
    if (!layer.has_plain_bias(index) || layer.stored != index.original(layer.node->inputs[1]))
      continue;
    Affine whole{std::vector(layer.outputs(), 1.0), layer.bias(index)};
    Symbol result = layer.node->outputs.front();
    while (const Node* next = index.sole_reader(result)) {
      const std::optional<Affine> step = affine_of(index, layer, *next, result);
      if (!step) break;
      for (int64_t i = 0; i < layer.outputs(); ++i) {
        whole.scales[i] *= step->scales[i];
        whole.shifts[i] = whole.shifts[i] * step->scales[i] + step->shifts[i];
      }
      folded.insert(next);
      result = next->outputs.front();
    }
    if (result == layer.node->outputs.front()) continue;
    Node& node = replaced[layer.node] = *layer.node;
    node.inputs = {node.inputs[0],
                   editor.new_constant(layer.stored, "folded", scaled_weights(layer, whole.scales)),
                   editor.new_constant(layer.stored, "bias", float_vector(whole.shifts))};
    node.outputs = {result};
  }
  for (const Node& node : index.nodes()) {
    if (!folded.contains(&node)) editor.keep(replaced.contains(&node) ? replaced[&node] : node);
  }
  return editor.finish();
}

}  // namespace foveal::quantizer
