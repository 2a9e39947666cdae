#include "backends/c/schedule.h"

#include <map>

#include "backends/c/steps.h"
#include "ops/branch.h"

namespace foveal::c {
namespace {

using Buffers = std::vector<size_t>;

class Scheduler {
 public:
  Scheduler(loops::Spelling& spelling, Constants& constants, bool openmp)
      : spelling_(spelling), constants_(constants), openmp_(openmp) {}

  Schedule run(const Program& program, const Report& ports) && {
    Buffers inputs, outputs;
    for (const Port& port : ports.inputs) inputs.push_back(add_buffer({port.type, port.parameter}));
    for (const Port& port : ports.outputs)
      outputs.push_back(add_buffer({port.type, port.parameter}));
    add_program(program, inputs, outputs);
    return std::move(schedule_);
  }

 private:
  size_t add_buffer(Buffer buffer) {
    schedule_.buffers.push_back(std::move(buffer));
    return schedule_.buffers.size() - 1;
  }
  void add_statement(std::string text, Buffers buffers = {}) {
    schedule_.actions.push_back({std::move(buffers), std::move(text)});
  }
  int64_t bytes_of(size_t buffer) const { return schedule_.buffers[buffer].type.bytes(); }
  void copy(size_t from, size_t to) {
    if (from != to && bytes_of(from) > 0)
      add_statement(fmt::format("memcpy(@0, @1, {});", bytes_of(from)), {to, from});
  }

  size_t buffer_of(const Scope& scope, Id id) {
    const Instruction& value = scope.unit.program[id];
    if (!value.is_constant) return scope.buffers[id];
    return add_buffer(
        {value.type, value.type.size() == 0 ? "NULL" : constants_.add(scope.unit.constant(id))});
  }

  void add_program(const Program& source, std::span<const size_t> inputs,
                   std::span<const size_t> outputs) {
    Scope& scope = schedule_.scopes.emplace_back(source);
    const Program& program = scope.unit.program;
    for (size_t i = 0; i < inputs.size(); ++i) scope.buffers[program.inputs()[i]] = inputs[i];
    // By instruction and result. Outputs are computed straight into their places.
    std::map<std::pair<Id, int>, size_t> places;
    const auto source_of = [&](Id id) {
      const auto* result = program[id].as<prim::Result>();
      return result != nullptr ? std::pair(program[id].operands[0], result->index)
                               : std::pair(id, 0);
    };
    for (size_t i = 0; i < outputs.size(); ++i)
      places.emplace(source_of(program.outputs()[i]), outputs[i]);

    for (Id id = 0; id < program.size(); ++id) {
      const loops::Fusion::Role role = scope.unit.fusion.roles[id];
      if (role == loops::Fusion::Role::given && program[id].as<prim::Result>() != nullptr) {
        scope.buffers[id] = places.at(source_of(id));
      }
      if (role != loops::Fusion::Role::stored) continue;
      Buffers results;
      for (const Type& type : program[id].result_types()) {
        const std::pair key(id, static_cast<int>(results.size()));
        if (!places.contains(key)) places[key] = add_buffer({type});
        results.push_back(places[key]);
      }
      scope.buffers[id] = results.front();
      add_instruction(scope, id, results);
    }
    for (size_t i = 0; i < outputs.size(); ++i)
      copy(buffer_of(scope, program.outputs()[i]), outputs[i]);
  }

  void add_instruction(const Scope& scope, Id id, const Buffers& results) {
    const Instruction& instruction = scope.unit.program[id];
    const auto operands = [&] {
      Buffers buffers;
      for (const Id operand : instruction.operands) buffers.push_back(buffer_of(scope, operand));
      return buffers;
    };
    if (const auto* loop = instruction.as<prim::Loop>())
      return add_loop(*loop, operands(), results);
    if (const auto* branch = instruction.as_composite<ops::Branch>())
      return add_branch(*branch, operands(), results);

    Action action{.buffers = results,
                  .scope = &scope,
                  .root = id,
                  .step = write_step(scope.unit, id, spelling_, {}, openmp_)};
    for (const Step::Parameter& parameter : action.step.parameters) {
      if (parameter.kind == Step::Parameter::Kind::operand)
        action.buffers.push_back(scope.buffers[parameter.id]);
    }
    if (action.step.scratch_bytes > 0) {
      action.buffers.push_back(
          add_buffer({.type = {DType::u8, {action.step.scratch_bytes}}, .is_scratch = true}));
    }
    schedule_.actions.push_back(std::move(action));
  }

  void add_branch(const ops::Branch& branch, const Buffers& operands, const Buffers& results) {
    std::span inputs = std::span(operands).subspan(1);
    const auto add_side = [&](const Program* side) {
      if (side == nullptr) return add_statement("return 1;");
      add_program(*side, inputs.first(side->inputs().size()), results);
      inputs = inputs.subspan(side->inputs().size());
    };
    add_statement("if (*(const uint8_t *)@0) {", {operands.front()});
    add_side(branch.sides[0].get());
    add_statement("} else {");
    add_side(branch.sides[1].get());
    add_statement("}");
  }

  /// The results hold the trip's number and the carried values all along.
  void add_loop(const prim::Loop& loop, const Buffers& operands, const Buffers& results) {
    const size_t trip = results.front();
    const auto state = static_cast<size_t>(loop.carried) + 1;
    Buffers inputs{trip}, outputs;
    for (size_t i = 1; i <= operands.size(); ++i) {
      inputs.push_back(i < state ? results[i] : operands[i - 1]);
      copy(operands[i - 1], inputs.back());
    }
    for (const size_t stacked : std::span(results).subspan(state)) {
      if (bytes_of(stacked) > 0)
        add_statement(fmt::format("memset(@0, 0, {});", bytes_of(stacked)), {stacked});
    }
    for (const Id id : loop.body->outputs()) outputs.push_back(add_buffer({(*loop.body)[id].type}));

    const auto first = static_cast<int>(schedule_.actions.size());
    add_statement(fmt::format("for (*(int64_t *)@0 = 0; *(int64_t *)@0 < {};) {{",
                              spelling_.literal(Tensor::of<int64_t>({}, {loop.max_trips}))),
                  {trip});
    add_program(*loop.body, inputs, outputs);
    for (size_t i = 1; i < outputs.size(); ++i) {
      if (i < state) {
        copy(outputs[i], results[i]);
      } else if (const int64_t bytes = bytes_of(outputs[i]); bytes > 0) {
        add_statement(fmt::format("memcpy((char *)@0 + *(int64_t *)@1 * {0}, @2, {0});", bytes),
                      {results[i], trip, outputs[i]});
      }
    }
    add_statement("++*(int64_t *)@0;", {trip});
    add_statement("if (!*(const uint8_t *)@0) break;", {outputs.front()});
    schedule_.loops.emplace_back(first, schedule_.actions.size());
    add_statement("}");
  }

  loops::Spelling& spelling_;
  Constants& constants_;
  bool openmp_;
  Schedule schedule_;
};

}  // namespace

Schedule schedule(const Program& program, const Report& ports, loops::Spelling& spelling,
                  Constants& constants, bool openmp) {
  return Scheduler(spelling, constants, openmp).run(program, ports);
}

}  // namespace foveal::c
