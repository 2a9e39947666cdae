#include "foveal/bounds.h"

#include "api/boundary.h"
#include "core/limits.h"
#include "core/stop_signal.h"

using namespace foveal;
using namespace foveal::api;

foveal_status foveal_limit(const char* name, int64_t* value) {
  return guarded([&] { *not_null(value, "value") = limits::named(not_null(name, "name")); });
}

foveal_status foveal_set_limit(const char* name, int64_t value) {
  return guarded([&] { limits::named(not_null(name, "name")).set(value); });
}

void foveal_set_interrupter(bool (*should_stop)(void* context), void* context) {
  set_interrupter({should_stop, context});
}
