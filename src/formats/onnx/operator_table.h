#pragma once

#include <optional>
#include <string_view>

#include "graph/operator.h"

namespace foveal::onnx {

/// The default domain is "". Null if there is no such operator.
const Operator* find_operator(std::string_view domain, std::string_view name);

/// The domain of a node's operator, whether it is ONNX's, the library's or a user's.
std::string_view domain_of(const Node& node);

/// The newest opset of `domain` whose meaning is known, if the domain is.
std::optional<int> newest_version(std::string_view domain);

}  // namespace foveal::onnx
