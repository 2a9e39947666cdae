// Compiles a model to plain C, from C++. emit_c.h documents the options.
#pragma once

#include "foveal/emit_c.h"
#include "foveal/foveal.hpp"

namespace foveal {
inline namespace v1 {

/// Gives the report as JSON text.
inline std::string emit_c(const Model& model, const std::string& directory,
                          foveal_emit_c_options options = {}) {
  options.struct_size = sizeof options;
  return report_from(foveal_emit_c, model.handle(), directory.c_str(), &options);
}

}  // namespace v1
}  // namespace foveal
