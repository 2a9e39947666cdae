#pragma once

#include <cstddef>
#include <memory>

#include "core/tensor.h"

namespace foveal {

/// Uninitialised memory, aligned to a cache line. A bounded number of large blocks are kept when
/// they are freed, since the page faults of a new block cost more than most operators.
std::shared_ptr<std::byte> allocate_recycled(int64_t bytes);

/// An uninitialised tensor of numbers in such memory.
Tensor recycled_tensor(const Type& type);

}  // namespace foveal
