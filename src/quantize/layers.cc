#include "quantize/layers.h"

#include <optional>

namespace foveal::quantizer {
namespace {

std::optional<Layer> layer_of(const OnnxIndex& index, const Node& node) {
  if (!is_any_of(node, {"Conv", "Gemm", "MatMul", "Gather"})) return {};
  Layer layer{.node = &node};
  layer.stored = index.original(input_of(node, layer.is_lookup() ? 0 : 1));
  const bool has_rows = layer.is_convolution() || layer.is_lookup();
  layer.output_axis = has_rows || attribute_or<int64_t>(node, "transB", 0) != 0 ? 0 : 1;
  if (const Node* turn = index.producer(layer.stored);
      !has_rows && turn != nullptr && is_standard(*turn, "Transpose")) {
    const std::vector<int64_t> swap{1, 0};
    if (attribute_or(*turn, "perm", swap) != swap) return {};
    layer.stored = index.original(input_of(*turn, 0));
    layer.output_axis = layer.input_axis();
  }
  layer.weights = index.floats(layer.stored);
  if (layer.weights == nullptr || layer.weights->size() == 0 ||
      attribute_or<int64_t>(node, "axis", 0) != 0 || attribute_or<int64_t>(node, "transA", 0) != 0)
    return {};
  const int rank = layer.weights->rank();
  return (layer.is_convolution() ? rank > 2 : rank == 2) ? std::optional(layer) : std::nullopt;
}

}  // namespace

bool Layer::has_plain_bias(const OnnxIndex& index) const {
  if (is_standard(*node, "MatMul") || is_lookup()) return false;
  if (attribute_or(*node, "alpha", 1.0) != 1 || attribute_or(*node, "beta", 1.0) != 1) return false;
  const Tensor* given = index.floats(input_of(*node, 2));
  if (given == nullptr) return input_of(*node, 2) == no_symbol;
  return given->rank() > 0 && given->size() == outputs() && given->shape().back() == outputs();
}

std::vector<double> Layer::bias(const OnnxIndex& index) const {
  std::vector<double> numbers = index.numbers(input_of(*node, 2), outputs());
  numbers.resize(outputs());
  return numbers;
}

std::vector<Layer> find_layers(const OnnxIndex& index) {
  std::vector<Layer> layers;
  for (const Node& node : index.nodes()) {
    if (const std::optional<Layer> layer = layer_of(index, node)) layers.push_back(*layer);
  }
  return layers;
}

std::vector<double> channel_numbers(const OnnxIndex& index, const Layer& layer, Symbol constant) {
  const Tensor* tensor = index.floats(constant);
  if (tensor == nullptr) return {};
  const int axis = tensor->rank() - 1 - (layer.weights->rank() - 2);
  const bool lines_up = axis >= 0 && axis <= 1 && tensor->shape()[axis] == layer.outputs();
  return lines_up ? index.numbers(constant, layer.outputs()) : std::vector<double>();
}

Tensor float_vector(const std::vector<double>& numbers) {
  return Tensor::of({std::ssize(numbers)}, numbers).converted(DType::f32);
}

Tensor transposed(const Tensor& tensor, const Dims& order) {
  Dims byte_strides = row_major_strides(tensor.shape()).permuted(order);
  for (int64_t& stride : byte_strides) stride *= size_of(tensor.dtype());
  return Tensor::copy_of({tensor.dtype(), tensor.shape().permuted(order)}, tensor.data(),
                         byte_strides);
}

}  // namespace foveal::quantizer
