#pragma once

#include <span>
#include <unordered_map>
#include <vector>

#include "ir/program.h"

namespace foveal {

/// Values that stand for some of another program's.
using Bindings = std::unordered_map<Id, Value>;

/// Adds to `target` the work that takes `source` from the values `given` to those `wanted`, and
/// gives them.
std::vector<Value> replay(const Program& source, Program& target, Bindings given,
                          std::span<const Id> wanted);

inline std::vector<Value> replay(const Program& source, Program& target, Bindings given) {
  return replay(source, target, std::move(given), source.outputs());
}

}  // namespace foveal
