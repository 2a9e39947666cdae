#pragma once

#include <vector>

#include "quantize/onnx_index.h"

namespace foveal::quantizer {

/// A Conv, Gemm or MatMul by constant float32 weights, or a Gather of their rows.
struct Layer {
  const Node* node;
  Symbol stored;          ///< The constant, which a Transpose may turn on its way to the node.
  const Tensor* weights;  ///< Its value.
  int output_axis;        ///< Of `weights`: 0 or 1. The other is summed over.

  int input_axis() const { return 1 - output_axis; }
  int64_t outputs() const { return weights->shape()[output_axis]; }
  bool is_convolution() const { return node->op->name == "Conv"; }
  bool is_lookup() const { return node->op->name == "Gather"; }
  /// Whether its third input is left out, or is a constant that is simply added to each channel.
  bool has_plain_bias(const OnnxIndex& index) const;
  /// Such a bias; zeros if it is left out.
  std::vector<double> bias(const OnnxIndex& index) const;
};

/// Those of the main graph, in order.
std::vector<Layer> find_layers(const OnnxIndex& index);

/// The numbers of a constant that has one for each of a layer's channels, and broadcasts along
/// them in its result; otherwise nothing.
std::vector<double> channel_numbers(const OnnxIndex& index, const Layer& layer, Symbol constant);

/// The other input of a node that has two.
inline Symbol other_input(const Node& node, Symbol one) {
  return input_of(node, input_of(node, 0) == one ? 1 : 0);
}

Tensor float_vector(const std::vector<double>& numbers);
/// A dense copy whose axis i is axis `order[i]` of `tensor`.
Tensor transposed(const Tensor& tensor, const Dims& order);

/// Calls `body(position, output, input)` for each weight, with its indices on those two axes.
template <class Body>
void for_each_weight(const Shape& shape, int output_axis, const Body& body) {
  const int64_t rows = shape[0], columns = shape[1], taps = shape.slice(2, shape.size()).product();
  for (int64_t row = 0, position = 0; row < rows; ++row) {
    for (int64_t column = 0; column < columns; ++column) {
      for (const int64_t end = position + taps; position < end; ++position) {
        output_axis == 0 ? body(position, row, column) : body(position, column, row);
      }
    }
  }
}

}  // namespace foveal::quantizer
