#include "passes/rewriter.h"

#include "ir/replay.h"
#include "passes/merged_origins.h"

namespace foveal {

Program extract(const Program& source, std::span<const Id> inputs, std::span<const Id> outputs) {
  Program target;
  Bindings given;
  for (const Id id : inputs) given[id] = target.input(source[id].type);
  target.set_outputs(replay(source, target, std::move(given), outputs));
  return target;
}

std::vector<int> count_uses(const Program& program) {
  std::vector<int> uses(program.size());
  for (const Id id : program.outputs()) ++uses[id];
  for (Id id = program.size() - 1; id >= 0; --id) {
    if (uses[id] == 0) continue;
    for (const Id operand : program[id].operands) ++uses[operand];
  }
  return uses;
}

Program rewritten(const Program& source, Rewrite rewrite) {
  const std::vector<int> uses = count_uses(source);
  MergedOrigins* const merged = MergedOrigins::current();
  Program target;
  std::vector<Value> copies(source.size());
  for (const Id id : source.inputs()) copies[id] = target.input(source[id].type);
  std::vector<Value> operands;
  for (Id id = 0; id < source.size(); ++id) {
    if (uses[id] == 0 || copies[id]) continue;
    operands.clear();
    for (const Id operand : source[id].operands) operands.push_back(copies[operand]);
    target.set_origin(source[id].origin);
    const Value replacement = rewrite(target, id, operands);
    copies[id] = replacement ? replacement : rebuild(target, source[id], operands);
    if (merged != nullptr) merged->note(source[id], copies[id].instruction());
  }
  operands.clear();
  for (const Id id : source.outputs()) operands.push_back(copies[id]);
  target.set_outputs(operands);
  return target;
}

}  // namespace foveal
