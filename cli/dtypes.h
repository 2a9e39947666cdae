#pragma once

#include <cstdint>
#include <string_view>
#include <utility>

#include "foveal/foveal.h"

namespace foveal::cli {

inline bool is_named_with(foveal_dtype dtype, std::string_view word) {
  const char* name = foveal_dtype_name(dtype);
  return name != nullptr && std::string_view(name).find(word) != std::string_view::npos;
}
inline bool is_integer(foveal_dtype dtype) { return is_named_with(dtype, "int"); }
inline bool is_float(foveal_dtype dtype) { return is_named_with(dtype, "float"); }

/// The lowest and highest level of a quantized port.
inline std::pair<double, double> range_of(foveal_dtype dtype) {
  switch (dtype) {
    case FOVEAL_INT8: return {INT8_MIN, INT8_MAX};
    case FOVEAL_UINT8: return {0, UINT8_MAX};
    case FOVEAL_INT16: return {INT16_MIN, INT16_MAX};
    case FOVEAL_UINT16: return {0, UINT16_MAX};
    default: return {INT32_MIN, INT32_MAX};
  }
}

}  // namespace foveal::cli
