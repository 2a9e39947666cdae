#include "ir/evaluate.h"

#include <cstring>
#include <unordered_map>

#include "core/stop_signal.h"
#include "ir/evaluate_arrays.h"

namespace foveal {
namespace {

Tensor evaluate_view(const Instruction& view, const Tensor& x) {
  const Tensor y = plain::read(x, view_layout(view, Layout::dense(x.shape())).value_or(Layout{}));
  return {view.type, y.data(), y.storage()};
}

std::vector<Tensor> evaluate_call(const Composite& composite, std::span<const Tensor> operands) {
  Program body;
  std::vector<Value> inputs;
  for (const Tensor& operand : operands) inputs.push_back(body.input(operand.type()));
  body.set_outputs(composite.decompose(inputs));
  return evaluate(body, operands);
}

std::vector<Tensor> evaluate_loop(const prim::Loop& loop, std::span<const Type> types,
                                  std::span<const Tensor> operands) {
  std::vector<Tensor> results;
  for (const Type& type : types) results.push_back(Tensor::zeros(type));
  std::vector<Tensor> state{results.front()};
  state.insert(state.end(), operands.begin(), operands.end());

  int64_t& trip = results.front().elements<int64_t>().front();
  for (bool keep_going = true; keep_going && trip < loop.max_trips; ++trip) {
    check_stop();
    const std::vector<Tensor> step = evaluate(*loop.body, state);
    keep_going = step.front().to_ints().front() != 0;
    for (int i = 1; i <= loop.carried; ++i) state[i] = step[i].clone();
    for (size_t i = 1 + loop.carried; i < step.size(); ++i) {
      std::memcpy(results[i].data() + trip * step[i].bytes(), step[i].data(), step[i].bytes());
    }
  }
  for (int i = 1; i <= loop.carried; ++i) results[i] = state[i];
  return results;
}

using Values = std::unordered_map<Id, std::vector<Tensor>>;

std::vector<Tensor> evaluate_roots(const Program& program, std::span<const Id> roots,
                                   Values values) {
  const std::vector<Id> order = dependencies(program, roots);
  std::unordered_map<Id, int> uses;
  for (const Id id : roots) ++uses[id];
  for (const Id id : order) {
    for (const Id operand : program[id].operands) ++uses[operand];
  }
  for (const Id id : order) {
    const Instruction& instruction = program[id];
    if (instruction.as<prim::Input>() != nullptr) continue;
    if (!instruction.is_constant) check_stop();
    const auto* result = instruction.as<prim::Result>();
    std::vector<Tensor> operands;
    for (const Id operand : instruction.operands) {
      operands.push_back(values.at(operand)[result != nullptr ? result->index : 0]);
      if (--uses[operand] == 0) values.erase(operand);
    }
    try {
      values[id] = result != nullptr ? operands : evaluate(instruction, operands);
    } catch (const Error& error) {
      throw instruction.origin != nullptr ? error.within(*instruction.origin) : error;
    }
  }
  std::vector<Tensor> results;
  for (const Id id : roots) results.push_back(values.at(id).front());
  return results;
}

}  // namespace

std::vector<Tensor> evaluate(const Instruction& instruction, std::span<const Tensor> operands) {
  if (is_view(instruction)) return {evaluate_view(instruction, operands.front())};
  if (const auto* constant = instruction.as<prim::Constant>()) return {constant->tensor.aligned()};
  if (const auto* call = instruction.as<prim::Call>())
    return evaluate_call(*call->composite, operands);
  if (const auto* loop = instruction.as<prim::Loop>()) {
    return evaluate_loop(*loop, instruction.result_types(), operands);
  }
  std::vector<Tensor> results;
  for (const Type& type : instruction.result_types()) results.emplace_back(type);
  std::visit(
      [&](const auto& primitive) {
        if constexpr (requires { plain::compute(primitive, operands, results.front()); }) {
          plain::compute(primitive, operands, results.front());
        } else {
          std::get<prim::Host>(instruction.primitive).function(operands, results);
        }
      },
      instruction.primitive);
  return results;
}

std::vector<Tensor> evaluate(const Program& program, std::span<const Tensor> inputs) {
  Values values;
  for (size_t i = 0; i < inputs.size(); ++i) values[program.inputs()[i]] = {inputs[i]};
  return evaluate_roots(program, program.outputs(), std::move(values));
}

Tensor evaluate_constant(const Program& program, Id id) {
  return evaluate_roots(program, {{id}}, {}).front();
}

}  // namespace foveal
