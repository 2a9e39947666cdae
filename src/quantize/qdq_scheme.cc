#include <algorithm>
#include <cmath>
#include <set>

#include "quantize/placement.h"
#include "quantize/rounding.h"
#include "quantize/scheme.h"

namespace foveal::quantizer {
namespace {

using Grids = std::unordered_map<Symbol, Grid>;

struct IntegerLayer {
  Rounded weights;
  std::optional<Rounded> bias;
  /// A MatMul has no bias, so the Add after it takes the correction.
  const Node* adder = nullptr;
  Tensor added;
};

/// How far rounding the weights moves each output on average, with padding left out of account.
std::vector<double> mean_errors(const Layer& layer, const Tensor& weights, const Rounded& rounded,
                                const std::vector<double>& means) {
  std::vector<double> errors(layer.outputs());
  if (means.empty()) return errors;
  const int64_t depth = weights.shape()[layer.input_axis()];
  const int64_t group_outputs = layer.outputs() / (std::ssize(means) / depth);
  std::vector<const double*> group_means;
  for (int64_t i = 0; i < layer.outputs(); ++i)
    group_means.push_back(&means[i / group_outputs * depth]);
  for_each_weight(
      weights.shape(), layer.output_axis,
      [sums = errors.data(), inputs = group_means.data(), values = weights.elements<float>().data(),
       integers = rounded.integers.elements<int8_t>().data(),
       scales = rounded.scales.elements<float>().data()](int64_t at, int64_t output,
                                                         int64_t input) {
        const float error = static_cast<float>(integers[at]) * scales[output] - values[at];
        sums[output] += error * inputs[output][input];
      });
  return errors;
}

Rounded round_bias(const std::vector<double>& bias, const Rounded& weights, float input_scale) {
  const Shape channels = weights.scales.shape();
  Rounded rounded{Tensor({DType::i32, channels}), weights.scales.clone()};
  for (size_t i = 0; i < bias.size(); ++i) {
    const float scale = rounded.scales.elements<float>()[i] *= input_scale;
    rounded.integers.elements<int32_t>()[i] = static_cast<int32_t>(
        std::clamp<int64_t>(std::llround(bias[i] / scale), INT32_MIN, INT32_MAX));
  }
  return rounded;
}

IntegerLayer round_layer(const OnnxIndex& index, Layer layer, float input_scale,
                         const std::vector<double>& means) {
  // Other runtimes expect the weights to go straight to the node.
  const bool is_turned = layer.stored != index.original(layer.node->inputs[1]);
  const Tensor weights = is_turned ? transposed(*layer.weights, {1, 0}) : layer.weights->aligned();
  if (is_turned) layer.output_axis = layer.input_axis();
  layer.weights = &weights;

  IntegerLayer result;
  std::vector<double> bias, least_scales;
  if (layer.has_plain_bias(index)) {
    bias = layer.bias(index);
    // A channel whose weights are all but zero must still hold its bias in int32.
    for (const double each : bias) least_scales.push_back(std::abs(each) / input_scale / 0x1p29);
  } else if (const Node* next = index.sole_reader(layer.node->outputs.front());
             next != nullptr && is_standard(*layer.node, "MatMul") && is_standard(*next, "Add")) {
    bias = channel_numbers(index, layer, other_input(*next, layer.node->outputs.front()));
    if (!bias.empty()) result.adder = next;
  }
  result.weights = round_per_channel(weights, layer.output_axis, least_scales);
  // Some runtimes fuse a layer only if its zero points are spelt out.
  result.weights.zero_points = Tensor::zeros({DType::i8, {layer.outputs()}});
  if (bias.empty()) return result;
  const std::vector<double> errors = mean_errors(layer, weights, result.weights, means);
  std::ranges::transform(bias, errors, bias.begin(), std::minus());
  if (result.adder == nullptr) {
    result.bias = round_bias(bias, result.weights, input_scale);
  } else {
    const Symbol added = other_input(*result.adder, layer.node->outputs.front());
    result.added = float_vector(bias).reshaped(index.floats(added)->shape());
  }
  return result;
}

/// Copies a graph, node by node, with QuantizeLinear and DequantizeLinear where they are placed.
class QdqWriter {
 public:
  QdqWriter(const OnnxIndex& index, const Placement& placement, const Grids& grids)
      : index_(index),
        placement_(placement),
        grids_(grids),
        editor_(index.module(), opset_of(index.module())) {}

  void replace_constants(const Layer& layer, const IntegerLayer& integers) {
    Node& node = changed_[layer.node] = *layer.node;
    const Symbol like = layer.stored;
    node.inputs[1] = integers.weights.add_to(editor_, like, editor_.new_symbol(like, "rounded"));
    if (integers.bias) {
      const Symbol bias = editor_.new_symbol(like, "bias");
      node.inputs.resize(3);
      node.inputs[2] = integers.bias->add_to(editor_, bias, bias);
    } else if (integers.adder != nullptr) {
      const Symbol product = node.outputs.front();
      (changed_[integers.adder] = *integers.adder).inputs = {
          product, editor_.new_constant(like, "bias", integers.added)};
    }
  }

  Module finish() {
    for (const Node& node : index_.nodes()) copy(node);
    return editor_.finish();
  }

 private:
  void copy(const Node& source) {
    if (is_absorbed(source))
      return add_pair(source.inputs[0], source.outputs[0], source.outputs[0]);
    Node node = changed_.contains(&source) ? changed_[&source] : source;
    for (size_t i = 0; const Symbol input : placement_.quantized_inputs(source)) {
      node.inputs[i++] = in_8_bits(input);
    }
    for (Symbol& output : node.outputs) {
      if (placement_.stored.contains(output)) output = editor_.new_symbol(output, "float");
    }
    editor_.keep(node);
    for (size_t i = 0; const Symbol output : source.outputs) {
      if (const Symbol exact = node.outputs[i++]; exact != output) add_pair(exact, output, output);
    }
  }

  /// A Relu or Clip may go only if the grid of its result reaches no further than it does.
  bool is_absorbed(const Node& node) const {
    const auto bounds = clip_bounds(index_, node);
    if (!bounds || !placement_.stored.contains(node.outputs.front())) return false;
    const Grid& grid = grids_.at(node.outputs.front());
    const double slack = 1e-3 * grid.scale;
    return grid.lowest() >= bounds->first - slack && grid.highest() <= bounds->second + slack;
  }

  Symbol in_8_bits(Symbol symbol) {
    if (placement_.stored.contains(symbol)) return symbol;
    if (!entries_.contains(symbol)) {
      add_pair(symbol, entries_[symbol] = editor_.new_symbol(symbol, "rounded"), symbol);
    }
    return entries_[symbol];
  }

  /// With the grid and the name of `like`.
  void add_pair(Symbol from, Symbol to, Symbol like) {
    const Grid& grid = grids_.at(like);
    const Symbol scale =
        editor_.new_constant(like, "scale", Tensor::scalar(grid.scale, DType::f32));
    const Symbol zero =
        editor_.new_constant(like, "zero_point", Tensor::scalar(grid.zero_point, grid.dtype));
    const Symbol bytes =
        editor_.add("QuantizeLinear", {from, scale, zero}, editor_.new_symbol(like, "quantized"));
    editor_.add("DequantizeLinear", {bytes, scale, zero}, to);
  }

  const OnnxIndex& index_;
  const Placement& placement_;
  const Grids& grids_;
  Editor editor_;
  std::unordered_map<const Node*, Node> changed_;
  std::unordered_map<Symbol, Symbol> entries_;
};

/// Fewer layers quantize a subset of the tensors that all do, so one set of grids serves any
/// choice.
class QdqScheme final : public Scheme {
 public:
  QdqScheme(const OnnxIndex& index, std::vector<Layer> layers, Calibrator& calibrator,
            const Options& options)
      : index_(index) {
    layers_ = std::move(layers);
    std::erase_if(layers_, [](const Layer& layer) { return layer.is_lookup(); });
    const Placement placement(index, layers_);
    std::map<Symbol, Symbol> range_of = placement.stored;
    for (const Node& node : index.nodes()) {
      for (const Symbol input : placement.quantized_inputs(node))
        range_of.try_emplace(input, input);
    }
    std::set<Symbol> measured;
    for (const auto& [symbol, owner] : range_of) measured.insert(owner);
    const Observations seen =
        calibrator.observe(std::vector(measured.begin(), measured.end()), layers_);
    for (const Symbol owner : measured) grids_[owner] = seen.histograms.at(owner).grid(options);
    for (const auto& [symbol, owner] : range_of) grids_[symbol] = grids_.at(owner);

    for (size_t i = 0; const Layer& layer : layers_) {
      const std::vector<double>& means = seen.moments[i++].means;
      integers_.push_back(round_layer(index, layer, grids_.at(layer.node->inputs[0]).scale,
                                      options.corrects_bias ? means : std::vector<double>()));
      calibrator.report("rounding weights", i, layers_.size());
    }
  }

  Module apply(const std::vector<bool>& chosen) const override {
    std::vector<Layer> some;
    for (size_t i = 0; i < layers_.size(); ++i) {
      if (chosen[i]) some.push_back(layers_[i]);
    }
    const Placement placement(index_, some);
    QdqWriter writer(index_, placement, grids_);
    for (size_t i = 0; i < layers_.size(); ++i) {
      if (chosen[i]) writer.replace_constants(layers_[i], integers_[i]);
    }
    return writer.finish();
  }

 private:
  const OnnxIndex& index_;
  Grids grids_;
  std::vector<IntegerLayer> integers_;
};

}  // namespace

std::unique_ptr<Scheme> make_qdq_scheme(const OnnxIndex& index, std::vector<Layer> layers,
                                        Calibrator& calibrator, const Options& options) {
  return std::make_unique<QdqScheme>(index, std::move(layers), calibrator, options);
}

}  // namespace foveal::quantizer
