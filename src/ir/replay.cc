#include "ir/replay.h"

namespace foveal {

std::vector<Value> replay(const Program& source, Program& target, Bindings given,
                          std::span<const Id> wanted) {
  std::vector<Value> copies;
  const auto copies_of = [&](std::span<const Id> ids) -> const std::vector<Value>& {
    copies.clear();
    for (const Id id : ids) copies.push_back(given.at(id));
    return copies;
  };
  const auto is_given = [&](Id id) { return given.contains(id); };
  for (const Id id : dependencies(source, wanted, is_given)) {
    if (is_given(id)) continue;
    target.set_origin(source[id].origin);
    given[id] = target.add(source[id], copies_of(source[id].operands));
  }
  return copies_of(wanted);
}

}  // namespace foveal
