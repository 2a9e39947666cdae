// Bounds on the work that input can cause, in C++. bounds.h documents each call.
#pragma once

#include "foveal/bounds.h"
#include "foveal/foveal.hpp"

namespace foveal {
inline namespace v1 {

inline int64_t limit(const std::string& name) {
  int64_t value = 0;
  check(foveal_limit(name.c_str(), &value));
  return value;
}

inline void set_limit(const std::string& name, int64_t value) {
  check(foveal_set_limit(name.c_str(), value));
}

}  // namespace v1
}  // namespace foveal
