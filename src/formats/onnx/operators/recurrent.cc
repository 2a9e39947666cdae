#include "ops/recurrent.h"

#include <array>

#include "formats/onnx/operators/adapter.h"
#include "formats/onnx/operators/named_activation.h"
#include "ops/movement.h"

namespace foveal::onnx {
namespace {

/// A sequence or state with its batch axis second, from the node's layout or back to it.
Value in_layout(const NodeContext& node, Value x) {
  return x && node.flag("layout") ? ops::swap_axes(x, 0, 1) : x;
}

ops::Recurrence layer_of(const NodeContext& node) {
  ops::Recurrence layer;
  layer.input_weights = node.input(1);
  layer.recurrent_weights = node.input(2);
  layer.bias = node.optional(3);
  layer.lengths = node.optional(4);
  layer.initial_h = in_layout(node, node.optional(5));
  layer.direction = choice<ops::Direction>(node, "direction",
                                           {{"forward", ops::Direction::forward},
                                            {"reverse", ops::Direction::reverse},
                                            {"bidirectional", ops::Direction::both}});
  std::span alphas = list_attribute<double>(node, "activation_alpha");
  std::span betas = list_attribute<double>(node, "activation_beta");
  for (const std::string& name : list_attribute<std::string>(node, "activations")) {
    layer.activations.push_back(named_activation(name, alphas, betas));
  }
  if (node.has("clip")) layer.clip = node.get<double>("clip");
  const int64_t hidden = layer.recurrent_weights.dim(-1);
  require(node.integer("hidden_size", hidden) == hidden,
          "attribute 'hidden_size' is {}, but the weights are for {}",
          node.integer("hidden_size", 0), hidden);
  return layer;
}

Results results_of(const NodeContext& node, const ops::RecurrentResults& results) {
  std::vector<Value> outputs{node.flag("layout") ? ops::move_axis(results.y, 2, 0) : results.y,
                             in_layout(node, results.h)};
  if (results.c) outputs.push_back(in_layout(node, results.c));
  return outputs;
}

Results rnn(const NodeContext& node) {
  return results_of(node, ops::rnn(in_layout(node, node.input(0)), layer_of(node)));
}

Results gru(const NodeContext& node) {
  return results_of(node, ops::gru(in_layout(node, node.input(0)), layer_of(node),
                                   node.flag("linear_before_reset")));
}

Results lstm(const NodeContext& node) {
  const ops::LstmOptions options{in_layout(node, node.optional(6)), node.optional(7),
                                 node.flag("input_forget")};
  return results_of(node, ops::lstm(in_layout(node, node.input(0)), layer_of(node), options));
}

// Before opset 7, output_sequence only said that the first output could not be left out.
constexpr auto recurrent_table = std::to_array<Operator>({
    {"GRU",
     "activation_alpha activation_beta activations clip direction hidden_size layout "
     "linear_before_reset output_sequence",
     gru},
    {"LSTM",
     "activation_alpha activation_beta activations clip direction hidden_size input_forget "
     "layout output_sequence",
     lstm},
    {"RNN",
     "activation_alpha activation_beta activations clip direction hidden_size layout "
     "output_sequence",
     rnn},
});

}  // namespace

std::span<const Operator> recurrent_operators() { return recurrent_table; }

}  // namespace foveal::onnx
