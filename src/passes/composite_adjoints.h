#pragma once

#include <optional>
#include <vector>

#include "core/function_ref.h"
#include "ir/program.h"

namespace foveal {

/// What the `cotangent` of a composite adds to that of each operand, for the composites that have
/// a better way than through their decomposition. An operand that gets nothing has no value.
/// `varies` tells whether the operand at an index needs a gradient.
std::optional<std::vector<Value>> composite_adjoints(Value call, Value cotangent,
                                                     FunctionRef<bool(int)> varies);

}  // namespace foveal
