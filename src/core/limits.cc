#include "core/limits.h"

#include "core/error.h"

namespace foveal::limits {

void Adjustable::set(int64_t value) {
  require(value >= 1 && value <= most, "limit '{}': expected 1 to {}, got {}", name, most, value);
  value_.store(value, std::memory_order_relaxed);
}

Adjustable& named(std::string_view name) {
  std::string names;
  for (Adjustable* limit : {&tensor_bytes, &rank, &nodes, &nesting, &steps}) {
    if (limit->name == name) return *limit;
    names += fmt::format("{}{}", names.empty() ? "" : ", ", limit->name);
  }
  fail("there is no limit '{}'; expected one of {}", name, names);
}

}  // namespace foveal::limits
