#pragma once

#include <new>
#include <stdexcept>
#include <string>

#include "foveal/foveal.h"

namespace foveal::plugin {

/// What a driver throws.
class Failure : public std::runtime_error {
 public:
  Failure(foveal_status status, const std::string& message)
      : std::runtime_error(message), status_(status) {}

  foveal_status status() const { return status_; }

 private:
  foveal_status status_;
};

inline std::string& last_failure() {
  thread_local std::string message;
  return message;
}

/// Does the work, and turns what it throws into a status and this thread's message.
foveal_status guarded(const auto& work) {
  try {
    work();
    return FOVEAL_OK;
  } catch (const Failure& failure) {
    last_failure() = failure.what();
    return failure.status();
  } catch (const std::bad_alloc&) {
    last_failure() = "out of memory";
    return FOVEAL_OUT_OF_MEMORY;
  } catch (const std::exception& error) {
    last_failure() = error.what();
    return FOVEAL_INTERNAL_ERROR;
  }
}

}  // namespace foveal::plugin
