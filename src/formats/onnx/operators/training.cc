#include <array>

#include "formats/onnx/gradient_function.h"
#include "formats/onnx/operators/adapter.h"
#include "graph/lowering.h"
#include "ops/arithmetic.h"
#include "passes/differentiate.h"

namespace foveal::onnx {
namespace {

Results gradient(const NodeContext& node) {
  std::vector<Value> point;
  for (int i = 0; i < node.output_count(); ++i) {
    if (node.has_output(i)) point.push_back(node.input(i));
  }
  const auto function = [&](Program& body, std::span<const Value> variables) {
    std::vector<Item> inputs;
    for (int i = 0, next = 0; i < node.input_count(); ++i)
      inputs.push_back(node.has_output(i) ? variables[next++] : node.item(i));
    // A copy, since the subgraph gives new values to symbols that later nodes still read.
    Lowering lowering = node.lowering();
    const Graph& graph = *node.get<std::shared_ptr<const Graph>>(gradient_function);
    return std::vector{tensor_of(lowering.lower_subgraph(graph, inputs, body).front())};
  };
  const Value one = node.program().constant(Tensor::scalar(1, DType::f32));
  const std::vector<Value> gradients = vjp(node.program(), function, point, {{one}});
  std::vector<Item> outputs(node.output_count());
  for (int i = 0, next = 0; i < node.output_count(); ++i) {
    if (node.has_output(i)) outputs[i] = gradients[next++];
  }
  return outputs;
}

/// One tensor that is being optimised. Everything has its type.
struct Step {
  Value rate;
  Value count;  ///< Of the steps before this one.
  Value weights;
  Value gradient;  ///< With the weights' decay.
  std::vector<Value> state;
};

/// After the rate and the count, the inputs are all the weights, all their gradients, and all of
/// each of the `states`. `update` gives the new weights and states; the outputs go in that order.
template <int states, std::vector<Value> (*update)(const NodeContext&, const Step&)>
Results optimizer(const NodeContext& node) {
  const int tensors = (node.input_count() - 2) / (2 + states);
  require(node.input_count() == 2 + tensors * (2 + states),
          "expected 2 inputs and then {} for each tensor, got {}", 2 + states, node.input_count());
  std::vector<Value> outputs(tensors * (1 + states));
  for (int tensor = 0; tensor < tensors; ++tensor) {
    const auto input = [&](int kind) { return node.input(2 + kind * tensors + tensor); };
    const DType dtype = input(0).dtype();
    Step step{cast(node.input(0), dtype),
              cast(node.input(1), dtype),
              input(0),
              node.number("norm_coefficient", 0) * input(0) + input(1),
              {}};
    for (int kind = 0; kind < states; ++kind) step.state.push_back(input(2 + kind));
    for (int kind = 0; const Value value : update(node, step))
      outputs[kind++ * tensors + tensor] = value;
  }
  return outputs;
}

std::vector<Value> adagrad(const NodeContext& node, const Step& step) {
  const Value rate = step.rate / (1 + step.count * node.number("decay_factor", 0));
  const Value squares = step.state[0] + step.gradient * step.gradient;
  const Value root = ops::sqrt(squares) + node.number("epsilon", 1e-6F);
  return {step.weights - rate * step.gradient / root, squares};
}

std::vector<Value> adam(const NodeContext& node, const Step& step) {
  const double alpha = node.number("alpha", 0.9F), beta = node.number("beta", 0.999F);
  const Value mean = alpha * step.state[0] + (1 - alpha) * step.gradient;
  const Value squares = beta * step.state[1] + (1 - beta) * step.gradient * step.gradient;
  const auto filled = [&](double decay) { return 1 - combine(ScalarFn::pow, decay, step.count); };
  const Value rate =
      step.rate * ops::where(step.count > 0, ops::sqrt(filled(beta)) / filled(alpha), 1);
  const Value moved =
      step.weights - rate * mean / (ops::sqrt(squares) + node.number("epsilon", 1e-6F));
  return {moved * (1 - node.number("norm_coefficient_post", 0)), mean, squares};
}

std::vector<Value> momentum(const NodeContext& node, const Step& step) {
  const double alpha = node.get<double>("alpha");
  const Value pull =
      ops::where(step.count > 0, step.gradient * node.get<double>("beta"), step.gradient);
  const Value velocity = alpha * step.state[0] + pull;
  const bool looks_ahead = choice<bool>(node, "mode", {{"standard", false}, {"nesterov", true}});
  return {step.weights - step.rate * (looks_ahead ? step.gradient + alpha * velocity : velocity),
          velocity};
}

constexpr auto optimizers = std::to_array<Operator>({
    {"Adagrad", "decay_factor epsilon norm_coefficient", optimizer<1, adagrad>},
    {"Adam", "alpha beta epsilon norm_coefficient norm_coefficient_post", optimizer<2, adam>},
    {"Gradient", "xs y zs", gradient},
    {"Momentum", "alpha beta mode norm_coefficient", optimizer<1, momentum>},
});

}  // namespace

std::span<const Operator> optimizer_operators() { return optimizers; }

}  // namespace foveal::onnx
