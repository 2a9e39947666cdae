#include "ir/emit.h"

namespace foveal {
namespace {

std::vector<Value> emit_results(Program& program, Primitive primitive,
                                std::span<const Value> operands, std::vector<Type> results) {
  Instruction instruction{std::move(primitive), {DType::u8, {0}}};
  if (results.size() == 1) {
    instruction.type = results.front();
  } else {
    instruction.results = std::move(results);
  }
  return program.results(program.add(std::move(instruction), operands));
}

/// The most deeply nested of `program` and the programs of `values`.
Program& innermost(Program& program, std::span<const Value> values) {
  std::vector<Value> all(values.begin(), values.end());
  all.emplace_back(program, 0);
  return Program::innermost(all);
}

}  // namespace

// The body takes (trip, carried..., captured...) and gives (keep going, carried..., emitted...).
// The instruction takes (carried..., captured...) and gives (trips, carried..., stacked...).
LoopResults loop(Program& program, int64_t max_trips, std::span<const Value> initial,
                 const LoopBody& body) {
  require(max_trips >= 0, "expected 0 or more trips, got {}", max_trips);
  Program& outer = innermost(program, initial);
  const auto inner = std::make_shared<Program>(&outer);
  const std::string* origin = outer.origin();
  inner->set_origin(origin);
  const Value trip = inner->input({DType::i64, {}});
  std::vector<Value> carried;
  for (const Value value : initial) carried.push_back(inner->input(value.type()));

  const LoopStep step = body(trip, carried);
  require(step.carried.size() == initial.size(), "the loop carries {} values in and {} out",
          initial.size(), step.carried.size());
  std::vector<Value> outputs{step.keep_going ? reshape(cast(step.keep_going, DType::boolean), {})
                                             : inner->constant(Tensor::scalar(1, DType::boolean))};
  std::vector<Type> results{trip.type()};
  for (size_t i = 0; i < initial.size(); ++i) {
    require(step.carried[i].type() == initial[i].type(), "a carried {} comes back as {}",
            initial[i].type(), step.carried[i].type());
    outputs.push_back(step.carried[i]);
    results.push_back(initial[i].type());
  }
  for (const Value value : step.emitted) {
    outputs.push_back(value);
    results.push_back({value.dtype(), Shape{max_trips} + value.shape()});
  }
  inner->set_outputs(outputs);
  outer.set_origin(origin);

  std::vector<Value> operands(initial.begin(), initial.end());
  operands.insert(operands.end(), inner->captures().begin(), inner->captures().end());
  const auto count = static_cast<int>(initial.size());
  const std::vector<Value> values =
      emit_results(outer, prim::Loop{inner, max_trips, count}, operands, std::move(results));
  const auto stacked = values.begin() + 1 + count;
  return {values.front(), {values.begin() + 1, stacked}, {stacked, values.end()}};
}

std::vector<Value> call(std::shared_ptr<const Composite> composite, std::span<const Value> operands,
                        std::vector<Type> results) {
  // Tuned kernels never see an empty array.
  for (const Value operand : operands) {
    if (operand.size() == 0) return composite->decompose(operands);
  }
  return emit_results(Program::innermost(operands), prim::Call{std::move(composite)}, operands,
                      std::move(results));
}

std::vector<Value> host(Program& program, std::string name, HostFunction function,
                        std::span<const Value> operands, std::vector<Type> results) {
  return emit_results(innermost(program, operands),
                      prim::Host{std::move(name), std::move(function)}, operands,
                      std::move(results));
}

Value rebuild(Program& program, const Instruction& instruction, std::span<const Value> operands) {
  // These merge with a view of their own kind.
  if (instruction.as<prim::Reshape>() != nullptr)
    return reshape(operands[0], instruction.type.shape);
  if (const auto* p = instruction.as<prim::Transpose>()) return transpose(operands[0], p->order);
  return program.add(instruction, operands);
}

}  // namespace foveal
