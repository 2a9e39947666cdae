#pragma once

#include <algorithm>
#include <cstddef>
#include <cstring>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/error.h"
#include "foveal/foveal.h"

/// What every C function does on the way in and out.
namespace foveal::api {

/// The status of the exception being handled, whose message becomes `foveal_last_error`.
foveal_status status_of_exception() noexcept;

template <class Body>
foveal_status guarded(const Body& body) noexcept {
  try {
    body();
    return FOVEAL_OK;
  } catch (...) {
    return status_of_exception();
  }
}

template <class T>
T* not_null(T* pointer, const char* name) {
  require(pointer != nullptr, "'{}' is null", name);
  return pointer;
}

/// Stores what `make` returns in `result`, which is null if it fails.
template <class Handle, class Make>
foveal_status give(Handle** result, const Make& make) noexcept {
  return guarded([&] {
    *not_null(result, "result") = nullptr;
    *result = make();
  });
}

template <class T>
std::span<T> array_of(T* items, size_t count, const char* name) {
  return {count == 0 ? items : not_null(items, name), count};
}

template <class T>
std::vector<T> vector_of(const T* items, size_t count, const char* name) {
  const std::span list = array_of(items, count, name);
  return {list.begin(), list.end()};
}

std::vector<std::string> strings_of(const char* const* texts, size_t count, const char* name);

/// The place of `given` among `names`, of which the first is the default.
size_t choice_of(std::string_view option, const char* given,
                 std::initializer_list<std::string_view> names);

inline std::span<const std::byte> bytes_of(const void* bytes, size_t size) {
  return array_of(static_cast<const std::byte*>(bytes), size, "bytes");
}

inline std::string text_or(const char* text, const char* fallback = "") {
  return text != nullptr ? text : fallback;
}

/// For `foveal_report_release`.
inline char* new_report(const std::string& text) {
  char* report = new char[text.size() + 1]{};
  std::ranges::copy(text, report);
  return report;
}

/// Reads options from a caller that was built with any version of the header.
template <class Options>
Options read_options(const Options* given) {
  Options options{};
  if (given == nullptr) return options;
  const size_t size = given->struct_size;
  require(size >= sizeof size, "the options' struct_size is not set");
  const size_t known = std::min(size, sizeof options);
  std::memcpy(&options, given, known);
  if (std::ranges::any_of(bytes_of(given, size).subspan(known),
                          [](std::byte byte) { return byte != std::byte{}; })) {
    fail(ErrorCode::unsupported, "an option is set that Foveal {} lacks", foveal_version());
  }
  return options;
}

}  // namespace foveal::api
