#include "ir/host_work.h"

#include <algorithm>

namespace foveal {

bool calls_host(const Instruction& instruction) {
  const auto* loop = instruction.as<prim::Loop>();
  return loop != nullptr ? calls_host(*loop->body) : instruction.as<prim::Host>() != nullptr;
}

bool calls_host(const Program& program) {
  return std::ranges::any_of(dependencies(program, program.outputs()),
                             [&](Id id) { return calls_host(program[id]); });
}

}  // namespace foveal
