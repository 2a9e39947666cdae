// A model's graph and plan, from C++. outline.h documents each call.
#pragma once

#include "foveal/foveal.hpp"
#include "foveal/outline.h"

namespace foveal {
inline namespace v1 {

inline std::string outline(const Model& model, std::span<const foveal_input_hint> hints = {},
                           int runs = 20) {
  return report_from(foveal_model_outline, model.handle(), hints.data(), hints.size(), runs);
}

inline std::string outline_html(const Model& model, std::span<const foveal_input_hint> hints = {},
                                int runs = 20) {
  return report_from(foveal_model_outline_html, model.handle(), hints.data(), hints.size(), runs);
}

}  // namespace v1
}  // namespace foveal
