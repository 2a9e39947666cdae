#pragma once

#include <optional>

#include "graph/operator.h"

/// What the attention operators of several domains share.
namespace foveal::onnx {

/// `fresh` appended on axis 2 to the cache `past`, which may be left out.
Value after_past(Value past, Value fresh);

/// The attribute scale, unless it is left out or 0.
std::optional<double> nonzero_scale(const NodeContext& node);

}  // namespace foveal::onnx
