#include <algorithm>

#include "backends/c/emit.h"
#include "backends/c/legalize.h"
#include "backends/c/steps.h"
#include "ops/branch.h"

namespace foveal::c {
namespace {

/// Empty if there is none.
std::string obstacle_in(const Program& program, const Instruction& instruction) {
  const auto* host = instruction.as<prim::Host>();
  if (host != nullptr && !has_c_version(*host))
    return fmt::format("'{}' has no version in C", host->name);
  std::vector<Type> types(instruction.result_types().begin(), instruction.result_types().end());
  for (const Id operand : instruction.operands) types.push_back(program[operand].type);
  for (const Type& type : types) {
    if (!loops::has_spelling(type.dtype)) return fmt::format("C has no type for {}", type.dtype);
    if (type.bytes() > INT32_MAX) return fmt::format("{} is too large for 32-bit indices", type);
  }
  const bool passes_on = instruction.as<prim::Loop>() != nullptr ||
                         instruction.as<prim::Result>() != nullptr ||
                         instruction.as_composite<ops::Branch>() != nullptr;
  const auto is_empty = [](const Type& type) { return type.size() == 0; };
  return !passes_on && std::ranges::any_of(types, is_empty) ? "it works on an empty array" : "";
}

void list_obstacles(const Program& source, std::vector<Obstacle>& found) {
  const Program program = legalize(source);
  const auto is_leaf = [&](Id id) {
    return program[id].is_constant || program[id].as<prim::Input>() != nullptr;
  };
  for (const Id id : dependencies(program, program.outputs(), is_leaf)) {
    if (is_leaf(id)) continue;
    const Instruction& instruction = program[id];
    if (std::string reason = obstacle_in(program, instruction); !reason.empty()) {
      found.push_back(
          {instruction.origin != nullptr ? *instruction.origin : std::string(instruction.name()),
           std::move(reason)});
    }
    if (const auto* loop = instruction.as<prim::Loop>()) list_obstacles(*loop->body, found);
    if (const auto* branch = instruction.as_composite<ops::Branch>()) {
      for (const auto& side : branch->sides) {
        if (side) list_obstacles(*side, found);
      }
    }
  }
}

}  // namespace

std::vector<Obstacle> obstacles(const Program& program) {
  std::vector<Obstacle> found;
  list_obstacles(program, found);
  return found;
}

}  // namespace foveal::c
