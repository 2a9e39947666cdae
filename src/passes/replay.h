#pragma once

#include <unordered_map>
#include <vector>

#include "ir/program.h"

namespace foveal {

/// Values that stand for some of another program's.
using Bindings = std::unordered_map<Id, Value>;

/// Adds to `target` the work that takes `source` from the values `given` to its outputs, and gives
/// those.
std::vector<Value> replay(const Program& source, Program& target, Bindings given);

}  // namespace foveal
