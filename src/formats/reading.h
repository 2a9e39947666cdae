#pragma once

#include <fmt/format.h>

#include <cstdint>
#include <set>
#include <string>

#include "core/error.h"

/// What the readers of models share.
namespace foveal {

/// Beside those of core/limits.h. docs/limits.md states them.
namespace limits {

/// Of all sparse tensors, once they are dense.
inline constexpr int64_t densified_bytes = int64_t{1} << 32;

}  // namespace limits

/// `error`, within the model `name`. The argument that a check found wrong is then the model.
inline Error as_fault_of_model(const Error& error, std::string_view name) {
  const bool is_check = error.code() == ErrorCode::invalid_argument;
  return Error(is_check ? ErrorCode::invalid_model : error.code(), error.what()).within(name);
}

/// Fails with all of `unsupported` at once, if there is any.
inline void refuse_all(const std::set<std::string>& unsupported) {
  if (unsupported.empty()) return;
  fail(ErrorCode::unsupported, "not supported: {}", fmt::to_string(fmt::join(unsupported, "; ")));
}

}  // namespace foveal
