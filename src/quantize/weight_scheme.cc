#include <algorithm>
#include <unordered_set>

#include "core/thread_pool.h"
#include "formats/onnx/operators/stored_weights.h"
#include "ops/pruned.h"
#include "quantize/rounding.h"
#include "quantize/scheme.h"

namespace foveal::quantizer {
namespace {

/// Adds the nodes that compute a layer's weights.
using Expansion = std::function<void(Editor& editor)>;

/// One for each tensor of weights that is worth it. A product goes before a lookup in the same
/// table, since it is the product that needs the scales along its outputs.
std::vector<Layer> distinct_layers(std::vector<Layer> layers) {
  constexpr int64_t least_weights = 1024;
  std::ranges::stable_sort(layers, {}, &Layer::is_lookup);
  std::unordered_set<Symbol> seen;
  std::erase_if(layers, [&](const Layer& layer) {
    return layer.weights->size() < least_weights || !seen.insert(layer.stored).second;
  });
  std::ranges::sort(layers, {}, &Layer::node);
  return layers;
}

/// Without data: the mean squares of a layer's inputs, if a normalisation's scales and shifts set
/// them. A few channels are often far larger than the rest, and their weights must be near exact.
std::vector<double> guessed_squares(const OnnxIndex& index, const Layer& layer) {
  const int64_t channels = layer.weights->shape()[layer.input_axis()];
  const Node* producer = index.producer(layer.node->inputs[0]);
  std::vector<double> squares;
  const auto add_squares = [&](Symbol constant) {
    const std::vector<double> numbers = index.numbers(constant, channels);
    if (!numbers.empty()) squares.resize(channels);
    for (size_t i = 0; i < numbers.size(); ++i) squares[i] += numbers[i] * numbers[i];
    return !numbers.empty();
  };
  for (; producer != nullptr && !layer.is_convolution();
       producer = index.producer(input_of(*producer, 0))) {
    if (is_any_of(*producer, {"Identity", "Reshape", "Slice", "Squeeze", "Unsqueeze"})) continue;
    if (is_standard(*producer, "Add") && add_squares(input_of(*producer, 1))) continue;
    if (!is_any_of(*producer, {"LayerNormalization", "RMSNormalization", "Mul"})) break;
    if (std::ranges::count_if(producer->inputs, add_squares) > 0) return squares;
    break;
  }
  return {};
}

Expansion rounded_expansion(const Layer& layer, std::span<const double> squares,
                            const Options& options) {
  const Tensor weights = layer.weights->aligned();
  const bool fills_blocks = weights.shape()[layer.input_axis()] >= options.block_size;
  const Rounded rounded =
      options.mode == Mode::int4_weights && fills_blocks
          ? round_in_blocks(weights, layer.input_axis(), options.block_size, squares,
                            options.threads > 0 ? options.threads : default_threads())
          : round_per_channel(weights, layer.output_axis);
  return
      [rounded, symbol = layer.stored](Editor& editor) { rounded.add_to(editor, symbol, symbol); };
}

/// None if it would save too little to pay for the slower product.
Expansion pruned_expansion(const Layer& layer) {
  if (layer.is_lookup()) return {};
  // As kernels read them: taps, inputs, outputs.
  const Dims order =
      Dims::range(2, layer.weights->rank()) + Dims{layer.input_axis(), layer.output_axis};
  const Tensor weights = transposed(*layer.weights, order);
  const ops::PrunedTiles tiles = ops::PrunedTiles::of(weights);
  if (tiles.kinds.bytes() + tiles.masks.bytes() + tiles.values.bytes() > weights.bytes() * 4 / 5)
    return {};
  return [tiles, order, shape = weights.shape(), symbol = layer.stored](Editor& editor) {
    const auto list = [](const Dims& dims) { return std::vector(dims.begin(), dims.end()); };
    const Symbol expanded = editor.add("ExpandPruned",
                                       {editor.new_constant(symbol, "kinds", tiles.kinds),
                                        editor.new_constant(symbol, "masks", tiles.masks),
                                        editor.new_constant(symbol, "values", tiles.values)},
                                       editor.new_symbol(symbol, "expanded"),
                                       {{"shape", list(shape)}}, onnx::weights_domain);
    editor.add("Transpose", {expanded}, symbol, {{"perm", list(inverse_permutation(order))}});
  };
}

class WeightScheme final : public Scheme {
 public:
  WeightScheme(const OnnxIndex& index, std::vector<Layer> layers, Calibrator& calibrator,
               const Options& options)
      : module_(index.module()) {
    layers = distinct_layers(std::move(layers));
    const Observations seen = calibrator.observe({}, layers);
    for (size_t i = 0; i < layers.size(); ++i) {
      std::vector<double> squares = seen.moments[i].squares;
      if (squares.empty()) squares = guessed_squares(index, layers[i]);
      Expansion expansion = options.mode == Mode::pruned
                                ? pruned_expansion(layers[i])
                                : rounded_expansion(layers[i], squares, options);
      calibrator.report("compressing weights", i + 1, layers.size());
      if (!expansion) continue;
      layers_.push_back(layers[i]);
      expansions_.push_back(std::move(expansion));
    }
  }

  Module apply(const std::vector<bool>& chosen) const override {
    Editor editor(module_, opset_of(module_));
    for (size_t i = 0; i < layers_.size(); ++i) {
      if (!chosen[i]) continue;
      editor.remove_constant(layers_[i].stored);
      expansions_[i](editor);
    }
    for (const Node& node : module_.graph.nodes) editor.keep(node);
    return editor.finish();
  }

 private:
  const Module& module_;
  std::vector<Expansion> expansions_;
};

}  // namespace

std::unique_ptr<Scheme> make_weight_scheme(const OnnxIndex& index, std::vector<Layer> layers,
                                           Calibrator& calibrator, const Options& options) {
  return std::make_unique<WeightScheme>(index, std::move(layers), calibrator, options);
}

}  // namespace foveal::quantizer
