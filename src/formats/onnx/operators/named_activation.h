#pragma once

#include <span>
#include <string_view>

#include "ops/recurrent.h"

namespace foveal::onnx {

/// The activation that a recurrent or fused node names, in any letter case. If it has parameters it
/// takes them from the front of `alphas` and `betas`, or has its defaults where those have run out.
ops::Activation named_activation(std::string_view name, std::span<const double>& alphas,
                                 std::span<const double>& betas);

}  // namespace foveal::onnx
