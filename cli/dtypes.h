#pragma once

#include <string_view>

#include "foveal/foveal.h"

namespace foveal::cli {

inline bool is_named_with(foveal_dtype dtype, std::string_view word) {
  const char* name = foveal_dtype_name(dtype);
  return name != nullptr && std::string_view(name).find(word) != std::string_view::npos;
}
inline bool is_integer(foveal_dtype dtype) { return is_named_with(dtype, "int"); }
inline bool is_float(foveal_dtype dtype) { return is_named_with(dtype, "float"); }

}  // namespace foveal::cli
