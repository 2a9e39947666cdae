#pragma once

#include <nlohmann/json.hpp>
#include <string>

#include "api/boundary.h"

namespace foveal::api {

using Json = nlohmann::ordered_json;

/// Names in a model need not be UTF-8.
template <class AnyJson>
std::string json_text(const AnyJson& json) {
  return json.dump(-1, ' ', false, AnyJson::error_handler_t::replace);
}

/// For `foveal_report_release`.
inline char* report_of(const Json& json) { return new_report(json_text(json)); }

}  // namespace foveal::api
