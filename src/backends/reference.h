#pragma once

#include "backends/backend.h"

namespace foveal {

/// Runs programs on the plain evaluator, with no pass and no tuned kernel.
std::unique_ptr<Backend> make_reference_backend();

}  // namespace foveal
