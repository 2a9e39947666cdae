#pragma once

#include "ir/program.h"

namespace foveal {

/// Moves transposes later, past everything that can work in either order of axes, so that those
/// around convolutions meet and cancel. A channels-first network ends up channels-last throughout.
Program sink_transposes(const Program& program);

}  // namespace foveal
