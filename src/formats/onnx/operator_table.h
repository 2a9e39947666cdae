#pragma once

#include <optional>
#include <string_view>

#include "graph/operator.h"

namespace foveal::onnx {

/// The default domain is "". Null if there is no such operator.
const Operator* find_operator(std::string_view domain, std::string_view name);

/// The newest opset of `domain` whose meaning is known, if the domain is.
std::optional<int> newest_version(std::string_view domain);

}  // namespace foveal::onnx
