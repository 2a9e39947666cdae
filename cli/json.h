#pragma once

#include <cstdio>
#include <nlohmann/json.hpp>

namespace foveal::cli {

using Json = nlohmann::ordered_json;

/// On one line. Names and paths need not be UTF-8.
inline void print_json(const Json& json) {
  std::puts(json.dump(-1, ' ', false, Json::error_handler_t::replace).c_str());
}

}  // namespace foveal::cli
