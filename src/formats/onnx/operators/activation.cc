#include <array>

#include "formats/onnx/operators/adapter.h"
#include "ops/activations.h"
#include "ops/elementwise.h"

namespace foveal::onnx {
namespace {

Results leaky_relu(const NodeContext& node) {
  return ops::leaky_relu(node.input(0), node.number("alpha", 0.01F));
}

Results prelu(const NodeContext& node) {
  const Value x = node.input(0);
  const Value slope = node.input(1);
  const bool is_per_channel = node.version() < 7 && slope.rank() == 1;
  return ops::prelu(x, is_per_channel ? per_channel(slope, x.rank()) : slope);
}

Results thresholded_relu(const NodeContext& node) {
  return ops::thresholded_relu(node.input(0), node.number("alpha", 1));
}

Results elu(const NodeContext& node) { return ops::elu(node.input(0), node.number("alpha", 1)); }

Results celu(const NodeContext& node) { return ops::celu(node.input(0), node.number("alpha", 1)); }

Results selu(const NodeContext& node) {
  const bool has_short_defaults = node.version() < 6;
  return ops::selu(node.input(0), node.number("alpha", has_short_defaults ? 1.6732F : 1.67326319F),
                   node.number("gamma", has_short_defaults ? 1.0507F : 1.05070102F));
}

Results hard_sigmoid(const NodeContext& node) {
  return ops::hard_sigmoid(node.input(0), node.number("alpha", 0.2F), node.number("beta", 0.5));
}

Results shrink(const NodeContext& node) {
  return ops::shrink(node.input(0), node.number("lambd", 0.5), node.number("bias", 0));
}

using Activation = Value (*)(const NodeContext& node, Value x);

Value swish(const NodeContext& node, Value x) { return ops::swish(x, node.number("alpha", 1)); }

Value gelu(const NodeContext& node, Value x) {
  return ops::gelu(x, choice<bool>(node, "approximate", {{"none", false}, {"tanh", true}}));
}

template <Activation activation>
Results plain(const NodeContext& node) {
  return activation(node, node.input(0));
}

template <Activation activation>
Results gated(const NodeContext& node) {
  const Value gate = node.input(0);
  const Value x = node.input(1);
  require(gate.type() == x.type(),
          "expected a gate and values of one type and shape, got {} and {}", gate.type(), x.type());
  const Value opening = activation(node, widen(gate));
  return cast(opening * widen(x), x.dtype());
}

constexpr auto activation_table = std::to_array<Operator>({
    {"Celu", "alpha", celu},
    {"Elu", "alpha", elu},
    {"GeGLU", "approximate", gated<gelu>},
    {"Gelu", "approximate", plain<gelu>},
    {"HardSigmoid", "alpha beta", hard_sigmoid},
    {"LeakyRelu", "alpha", leaky_relu},
    {"Mish", "", of_input<ops::mish>},
    {"PRelu", "", prelu},
    {"Relu", "", of_input<ops::relu>},
    {"Selu", "alpha gamma", selu},
    {"Shrink", "bias lambd", shrink},
    {"Softplus", "", of_input<ops::softplus>},
    {"Softsign", "", of_input<ops::softsign>},
    {"SwiGLU", "alpha", gated<swish>},
    {"Swish", "alpha", plain<swish>},
    {"ThresholdedRelu", "alpha", thresholded_relu},
});

}  // namespace

std::span<const Operator> activation_operators() { return activation_table; }

}  // namespace foveal::onnx
