#include "train/programs.h"

#include <cmath>

#include "ir/replay.h"
#include "ops/arithmetic.h"
#include "ops/batch_statistics.h"
#include "ops/elementwise.h"
#include "ops/losses.h"
#include "ops/movement.h"
#include "ops/updates.h"
#include "passes/differentiate.h"
#include "passes/patterns.h"
#include "passes/recompute.h"
#include "passes/rewriter.h"
#include "passes/simplify.h"
#include "passes/sink_transposes.h"
#include "train/objective.h"

namespace foveal::train {
namespace {

/// The inputs that every program starts with.
struct Arguments {
  Arguments(Program& program, const Network& network, const BatchTypes& batch) {
    for (const Type& type : batch.inputs) inputs.push_back(program.input(type));
    if (batch.labels) labels = program.input(*batch.labels);
    key = program.input({DType::u32, {}});
    for (const Parameter& parameter : network.state())
      state.push_back(program.input(parameter.held_type()));
  }

  std::vector<Value> inputs;
  Value labels;
  Value key;
  std::vector<Value> state;
};

/// A ReLU or a clip joins the batch normalisation before it.
Program with_bounded_norms(const Program& source) {
  const std::vector<int> uses = count_uses(source);
  return rewritten(source, [&](Program& target, Id id, std::span<const Value> operands) -> Value {
    if (source[id].as<prim::Pointwise>() == nullptr || uses[source[id].operands[0]] > 1) return {};
    const std::optional<Clipped> clipped = as_clipped(rebuild(target, source[id], operands));
    if (!clipped || clipped->x != operands[0]) return {};
    const Value x = clipped->x;
    const auto* norm = x->as_composite<ops::BatchNorm>();
    if (norm == nullptr) return {};
    const ops::Bounds bounds{clipped->low.value_or(norm->bounds.low),
                             clipped->high.value_or(norm->bounds.high)};
    const bool narrows = norm->bounds.low <= bounds.low && bounds.low <= bounds.high &&
                         bounds.high <= norm->bounds.high;
    if (!narrows) return {};
    target.set_origin(x->origin);
    return ops::batch_norm_by(x.operand(0), x.operand(1), x.operand(2), x.operand(3), bounds);
  });
}

/// The loss, the accuracy and the new statistics. It is simplified before it is differentiated, so
/// that the gradients are those of channels-last layers and of whole patterns.
Program forward_program(const Network& network, const BatchTypes& batch, const Options& options) {
  Program program;
  const Arguments arguments(program, network, batch);
  std::vector<Value> results = network.lower(Network::Mode::training, arguments.inputs,
                                             arguments.state, arguments.key, {{network.scores()}});
  program.set_origin(nullptr);
  const Objective objective = objective_of(results[0], arguments.labels, options);
  for (Value& result : results) result = cast(result, DType::f32);
  results[0] = objective.accuracy;
  results.insert(results.begin(), objective.loss);
  program.set_outputs(results);
  return with_bounded_norms(simplify(sink_transposes(program)));
}

/// The forward pass and the gradients, in a program with the inputs of `forward`.
struct Differentiated {
  Differentiated(const Network& network, const Program& forward) {
    Bindings inputs;
    for (const Id id : forward.inputs()) inputs[id] = program.input(forward[id].type);
    const std::span held = std::span(forward.inputs()).last(network.state().size());
    for (const Id id : held) state.push_back(inputs[id]);
    const Value loss_scale = program.input({DType::f32, {}});
    results = replay(forward, program, inputs);
    first_backward = program.size();
    const auto loss = [&](Program& body, std::span<const Value> variables) {
      for (size_t i = 0; i < variables.size(); ++i) inputs[held[i]] = variables[i];
      return std::vector{replay(forward, body, inputs).front()};
    };
    gradients = vjp(program, loss, std::span(state).first(network.trained_count()), {{loss_scale}});
    program.set_origin(nullptr);
  }

  Program program;
  std::vector<Value> state;
  std::vector<Value> results;
  Id first_backward;
  std::vector<Value> gradients;
};

Value norm_of(std::span<const Value> gradients) {
  std::vector<Value> sums;
  for (const Value gradient : gradients) sums.push_back(ops::sum_of_squares(gradient));
  return ops::sqrt(ops::reduce_losses(concat(sums, 0), ops::LossReduction::sum));
}

Value vector_of(Program& program, const ops::UpdateTerms<float>& terms) {
  return program.constant(Tensor::copy_of({DType::f32, {ops::update_term_count}}, &terms));
}

}  // namespace

StepProgram step_program(const Network& network, const BatchTypes& batch, const Options& options,
                         bool updates) {
  Differentiated step(network, forward_program(network, batch, options));
  Program& program = step.program;
  const Value given_terms = program.input({DType::f32, {ops::update_term_count}});
  const auto trained = static_cast<int>(network.trained_count());
  const auto held = static_cast<int>(step.state.size());
  const int states = options.optimizer.states();
  const int first_sum = held + states * trained;
  std::vector<Value> arrays = step.state;
  for (int i = 0; i < (states + (options.accumulate > 1 ? 1 : 0)) * trained; ++i)
    arrays.push_back(program.input(step.state[i % trained].type()));

  std::vector<Value> outputs(1);
  std::vector<int> replaces;
  const auto replace = [&](int array, Value next) {
    outputs.push_back(next);
    replaces.push_back(array);
  };
  for (int i = trained; i < held; ++i) replace(i, step.results[2 + i - trained]);
  std::vector<Value>& gradients = step.gradients;
  for (int i = 0; i < trained && options.accumulate > 1; ++i) {
    ops::UpdateTerms<float> adding = ops::plain_descent<float>;
    adding.rate = -1;
    gradients[i] =
        ops::update(vector_of(program, adding), gradients[i], {{arrays[first_sum + i]}})[0];
    if (!updates) replace(first_sum + i, gradients[i]);
  }

  const Value loss = step.results[0], scale = ops::take(given_terms, 0, 1);
  const Value norm = ops::where(ops::is_finite(loss), norm_of(gradients) * scale, NAN);
  outputs[0] = ops::stack({{loss, step.results[1], norm}}, 0);
  const Value applies = ops::where(ops::is_finite(norm), ops::take(given_terms, 0, 0), 0);
  const Value clipped =
      options.clip_norm > 0 ? scale * ops::minimum(options.clip_norm / (norm + 1e-6), 1) : scale;
  const Value terms = concat(
      {{ops::stack({{applies, clipped}}, 0), slice(given_terms, 0, 2, ops::update_term_count)}}, 0);
  for (int i = 0; i < trained && updates; ++i) {
    const auto index_of = [&](int kind) { return kind == 0 ? i : held + (kind - 1) * trained + i; };
    std::vector<Value> state;
    for (int kind = 0; kind <= states; ++kind) state.push_back(arrays[index_of(kind)]);
    for (int kind = 0; const Value next : ops::update(terms, gradients[i], state))
      replace(index_of(kind++), next);
  }
  program.set_outputs(outputs);
  return {economize_backward(program, step.first_backward), std::move(replaces)};
}

Program inference_program(const Network& network, const BatchTypes& batch, const Options& options,
                          bool measures) {
  Program program;
  const Arguments arguments(program, network, batch);
  std::vector<Symbol> wanted;
  for (const Port& port : network.module().graph.outputs) wanted.push_back(port.symbol);
  if (measures) wanted = {network.scores()};
  std::vector<Value> results = network.lower(Network::Mode::inference, arguments.inputs,
                                             arguments.state, arguments.key, wanted);
  if (measures) {
    program.set_origin(nullptr);
    const Objective objective = objective_of(results[0], arguments.labels, options);
    results = {ops::stack({{objective.loss, objective.accuracy}}, 0)};
  }
  program.set_outputs(results);
  return program;
}

void check_gradients(const Network& network) {
  BatchTypes batch;
  for (const Port& port : network.module().graph.inputs) {
    if (!port.dtype || !port.shape) return;
    Type& type = batch.inputs.emplace_back(*port.dtype);
    for (const Dimension& dimension : *port.shape)
      type.shape.push_back(dimension.extent >= 0 ? dimension.extent : type.shape.empty() ? 2 : 64);
  }
  Program forward;
  try {
    forward = forward_program(network, batch, {.loss = Loss::output});
  } catch (const Error&) {
    return;
  }
  const Differentiated checked(network, forward);
}

}  // namespace foveal::train
