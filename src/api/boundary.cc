#include "api/boundary.h"

#include <fmt/format.h>
#include <new>

#include "core/stop_signal.h"

namespace foveal::api {
namespace {

constexpr const char* no_memory = "out of memory";

thread_local std::string message_text;
thread_local const char* message = "";

foveal_status report(foveal_status status, const char* text) noexcept {
  try {
    message_text = text;
    message = message_text.c_str();
  } catch (const std::exception&) {
    message = no_memory;
  }
  return status;
}

foveal_status status_of(ErrorCode code) {
  switch (code) {
    case ErrorCode::invalid_argument: return FOVEAL_INVALID_ARGUMENT;
    case ErrorCode::invalid_model: return FOVEAL_INVALID_MODEL;
    case ErrorCode::unsupported: return FOVEAL_UNSUPPORTED;
    case ErrorCode::io: return FOVEAL_IO_ERROR;
    case ErrorCode::out_of_memory: return FOVEAL_OUT_OF_MEMORY;
  }
  return FOVEAL_INTERNAL_ERROR;
}

}  // namespace

std::vector<std::string> strings_of(const char* const* texts, size_t count, const char* name) {
  std::vector<std::string> strings;
  for (const char* text : array_of(texts, count, name)) strings.emplace_back(not_null(text, name));
  return strings;
}

size_t choice_of(std::string_view option, const char* given,
                 std::initializer_list<std::string_view> names) {
  if (given == nullptr) return 0;
  const auto* found = std::ranges::find(names, given);
  if (found == names.end())
    fail("{}: expected one of {}, got '{}'", option, fmt::format("'{}'", fmt::join(names, "', '")),
         given);
  return found - names.begin();
}

foveal_status status_of_exception() noexcept {
  try {
    throw;
  } catch (const Error& error) {
    return report(status_of(error.code()), error.what());
  } catch (const Stopped& stopped) {
    return report(stopped.timed_out() ? FOVEAL_TIMED_OUT : FOVEAL_CANCELLED, stopped.what());
  } catch (const std::bad_alloc&) {
    return report(FOVEAL_OUT_OF_MEMORY, no_memory);
  } catch (const std::exception& error) {
    return report(FOVEAL_INTERNAL_ERROR, error.what());
  } catch (...) {
    return report(FOVEAL_INTERNAL_ERROR, "an unknown exception was thrown");
  }
}

}  // namespace foveal::api

const char* foveal_last_error() { return foveal::api::message; }
