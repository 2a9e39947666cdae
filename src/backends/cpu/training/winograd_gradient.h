#pragma once

#include <vector>

#include "backends/cpu/steps/geometry.h"

namespace foveal::cpu {

/// The gradient of 3 x 3 weights, from the dense input and cotangent, by Winograd's F(4 x 4, 3 x 3)
/// run backwards. False, with nothing done, for another window, or if that takes `cycles_to_beat`.
bool try_winograd_gradient(Builder& builder, const Geometry& geometry,
                           const std::vector<Place>& inputs, const Place& result,
                           double cycles_to_beat);

}  // namespace foveal::cpu
