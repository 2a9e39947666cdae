#include <algorithm>
#include <array>
#include <bit>
#include <cmath>

#include "graph/lowering.h"
#include "graph/nodes.h"
#include "library/family.h"
#include "ops/arithmetic.h"
#include "ops/checks.h"
#include "ops/elementwise.h"
#include "ops/movement.h"
#include "ops/updates.h"
#include "passes/differentiate.h"

namespace foveal::library {
namespace {

/// Counted from the first input after the cotangent.
std::vector<int64_t> wanted_variables(const Node& node) {
  if (const auto* listed = attribute_if<std::vector<int64_t>>(node, "variables")) return *listed;
  std::vector<int64_t> all;
  while (all.size() + 1 < node.inputs.size()) all.push_back(std::ssize(all));
  return all;
}

Results gradients_of_function(const Call& call) {
  const std::vector<int64_t> wanted = wanted_variables(call.node());
  std::vector<Item> inputs;
  for (int index = 1; index < call.input_count(); ++index) inputs.push_back(call.item(index));
  std::vector<int64_t> varied;
  std::vector<Value> point;
  for (const int64_t index : wanted) {
    require(index >= 0 && index < std::ssize(inputs) && std::ranges::count(wanted, index) == 1,
            "attribute 'variables': expected different numbers below {}, got {}", inputs.size(),
            index);
    const Value input = call.input(static_cast<int>(index) + 1);
    if (!is_float(input.dtype())) continue;
    varied.push_back(index);
    point.push_back(input);
  }
  const auto function = [&](Program& body, std::span<const Value> variables) {
    for (size_t i = 0; i < varied.size(); ++i) inputs[varied[i]] = variables[i];
    const std::vector<Item> results = concerning("function", [&] {
      return call.lowering().lower_subgraph(call.graph("function"), inputs, body);
    });
    require(results.size() == 1 && std::holds_alternative<Value>(results[0]),
            "attribute 'function': expected one tensor as its result");
    return std::vector{std::get<Value>(results[0])};
  };
  const std::vector<Value> found = vjp(call.program(), function, point, {{call.numeric(0)}});
  std::vector<Value> gradients;
  for (size_t next = 0; const int64_t index : wanted) {
    const Value input = call.input(static_cast<int>(index) + 1);
    gradients.push_back(is_float(input.dtype()) ? found[next++]
                                                : ops::zeros(call.program(), input.type()));
  }
  return gradients;
}

/// An optimizer's inputs, which start with the weights, the gradient and the state.
class OptimizerCall {
 public:
  explicit OptimizerCall(const Call& call) : call_(call), weights_(widen(call.floats(0))) {
    const auto plain =
        std::bit_cast<std::array<double, ops::update_term_count>>(ops::plain_descent<double>);
    std::array<Value, ops::update_term_count> values;
    std::ranges::transform(plain, values.begin(), [this](double x) { return number(x); });
    terms = std::bit_cast<ops::UpdateTerms<Value>>(values);
    terms.rate = number(call.number("lr"));
    terms.looks_ahead = number(call.flag("nesterov") ? 1 : 0);
  }

  Value number(double value) const { return scalar_like(weights_, value); }
  Value scalar(int index) const {
    return cast(call_.scalar(call_.floats(index), index), weights_.dtype());
  }
  /// Zeros if it is left out.
  Value array(int index) const {
    const Value given = call_.floats(index);
    if (!given) return ops::zeros(call_.program(), weights_.type());
    ops::require_shape(given, fmt::format("input '{}'", call_.input_name(index)), weights_.shape());
    return cast(given, weights_.dtype());
  }

  /// The next weights, and the next of that many states.
  std::vector<Value> update(int states) const {
    std::vector<Value> state{weights_};
    for (int i = 0; i < states; ++i) state.push_back(array(2 + i));
    const auto values = std::bit_cast<std::array<Value, ops::update_term_count>>(terms);
    std::vector<Value> next = ops::update(ops::stack(values, 0), array(1), state);
    for (Value& value : next) value = cast(value, call_.input(0).dtype());
    return next;
  }

  ops::UpdateTerms<Value> terms;

 private:
  const Call& call_;
  Value weights_;
};

Results sgd_step(const Call& call) {
  OptimizerCall step(call);
  const double dampening = call.number("dampening");
  require(dampening == 0 || !call.flag("nesterov"),
          "attribute 'dampening': expected 0 with nesterov, got {}", dampening);
  step.terms.decay = step.number(call.number("weight_decay"));
  step.terms.momentum = step.number(call.number("momentum"));
  step.terms.pull = step.number(call.optional(2) ? 1 - dampening : 1);
  return step.update(1);
}

Results momentum_step(const Call& call) {
  OptimizerCall step(call);
  if (call.optional(3)) step.terms.gradient_scale = 1 / step.scalar(3);
  step.terms.momentum = step.number(call.number("momentum"));
  std::vector<Value> results = step.update(1);
  if (call.flag("with_half")) results.push_back(cast(results[0], DType::f16));
  return results;
}

Results adam_step(const Call& call) {
  OptimizerCall step(call);
  const double beta1 = call.within("beta1", 0, 1), beta2 = call.within("beta2", 0, 1);
  step.terms.rate = step.terms.rate * ops::sqrt(1 - step.scalar(5)) / (1 - step.scalar(4));
  step.terms.momentum = step.number(beta1);
  step.terms.pull = step.number(1 - beta1);
  step.terms.square_momentum = step.number(beta2);
  step.terms.square_pull = step.number(1 - beta2);
  step.terms.epsilon = step.number(call.within("epsilon", 0, HUGE_VAL));
  return step.update(2);
}

Body assigning(std::optional<ScalarFn> fn) {
  return [=](const Call& call) {
    const Value variable = fn ? call.numeric(0) : call.input(0);
    const Value value = call.typed(1, variable.dtype());
    ops::require_shape(value, "input 'value'", variable.shape());
    return fn ? pointwise(*fn, variable, value) : value;
  };
}

}  // namespace

void add_training(Family family) {
  family
      .add("vjp(cotangent, inputs...) -> gradients...",
           {subgraph("function"), integers("variables", unset)},
           "The gradient of sum(function(inputs) * cotangent) for each input, or for those at the "
           "places in variables; zeros for one that is not floats.",
           gradients_of_function)
      .count_outputs = [](const Node& node) -> std::optional<int> {
    return wanted_variables(node).size();
  };
  const Declarations common{number("lr", required), flag("nesterov")};
  family.add("sgd(weights, gradient, velocity?) -> new_weights, new_velocity",
             common + Declarations{number("momentum", "0"), number("dampening", "0"),
                                   number("weight_decay", "0")},
             "A step of PyTorch's SGD; the first one has no velocity.", sgd_step);
  family.add(
      "momentum(weights, gradient, velocity, loss_scale?) -> new_weights, new_velocity, "
      "half?with_half",
      common + Declarations{number("momentum", "0.9"), flag("with_half")},
      "velocity = momentum * velocity + gradient / loss_scale, and weights -= lr * velocity; half "
      "is the new weights as float16.",
      momentum_step);
  family.add(
      "adam(weights, gradient, mean, squares, beta1_power, beta2_power) -> new_weights, new_mean, "
      "new_squares",
      common +
          Declarations{number("beta1", "0.9"), number("beta2", "0.999"), number("epsilon", "1e-8")},
      "A step of TensorFlow's Adam, given each beta to the power of the step's number.", adam_step);
  family.add("assign(variable, value) -> y", {},
             "The value, which has the variable's type and shape; out=variable stores it.",
             assigning({}));
  family.add("assign_add(variable, value) -> y", {}, "variable + value, likewise.",
             assigning(ScalarFn::add));
  family.add("assign_sub(variable, value) -> y", {}, "variable - value, likewise.",
             assigning(ScalarFn::sub));
}

}  // namespace foveal::library
