#include "backends/c/legalize.h"

#include <algorithm>
#include <map>

#include "backends/c/rescaling.h"
#include "backends/loops/fusion.h"
#include "ops/branch.h"
#include "passes/integers.h"
#include "passes/rewriter.h"
#include "passes/simplify.h"
#include "passes/sink_transposes.h"

namespace foveal::c {
namespace {

bool is_inlined(const Instruction& instruction) {
  return instruction.as<prim::Call>() != nullptr && !instruction.is_constant &&
         !loops::is_product(instruction) && !loops::is_elementwise(instruction) &&
         instruction.as_composite<ops::Branch>() == nullptr;
}

Program with_composites_inlined(const Program& source) {
  std::map<Id, std::vector<Value>> results;
  return rewritten(source, [&](Program& /*target*/, Id id, std::span<const Value> operands) {
    const Instruction& instruction = source[id];
    if (const auto* result = instruction.as<prim::Result>()) {
      const auto found = results.find(instruction.operands[0]);
      return found != results.end() ? found->second[result->index] : Value();
    }
    if (!is_inlined(instruction)) return Value();
    if (const Value spelled = spelled_rescaling(instruction, operands)) return spelled;
    return (results[id] = instruction.as<prim::Call>()->composite->decompose(operands)).front();
  });
}

}  // namespace

Program in_integers(const Program& source) {
  // Where floats come in or go out anyway, averages break their ties as on the host.
  const auto is_real = [&](Id id) { return is_float(source[id].type.dtype); };
  const bool has_floats = std::ranges::any_of(source.inputs(), is_real) ||
                          std::ranges::any_of(source.outputs(), is_real);
  return to_integers(sink_transposes(source),
                     has_floats ? Averages::in_floats : Averages::in_integers);
}

Program legalize(const Program& source) {
  Program program = simplify(in_integers(source));
  while (std::ranges::any_of(dependencies(program, program.outputs()),
                             [&](Id id) { return is_inlined(program[id]); })) {
    program = with_composites_inlined(program);
  }
  return program;
}

}  // namespace foveal::c
