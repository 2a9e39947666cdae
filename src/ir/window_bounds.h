#pragma once

#include "ir/instruction.h"

namespace foveal {

/// The same window on [N, spatial..., C], with no step longer than the padded input. That input
/// counts as a tensor, and must be within the limit, so a kernel's offsets and scratch are too.
/// `positions` must have checked the window, and found a place for it on every axis.
Window bounded_window(Window window, Type input);

}  // namespace foveal
