#pragma once

#include <fmt/core.h>

#include <cstdint>
#include <stdexcept>
#include <string>
#include <string_view>

namespace foveal {

enum class ErrorCode : uint8_t { invalid_argument, invalid_model, unsupported, io, out_of_memory };

/// What the library throws. The C boundary turns it into a status code and a message.
class Error : public std::runtime_error {
 public:
  Error(ErrorCode code, const std::string& message) : std::runtime_error(message), code_(code) {}

  ErrorCode code() const { return code_; }

  /// The same error, saying where it happened: a file, a node, an input.
  Error within(std::string_view place) const;

 private:
  ErrorCode code_;
};

[[noreturn]] void throw_error(ErrorCode code, fmt::string_view format, fmt::format_args args);

template <class... Args>
[[noreturn]] void fail(ErrorCode code, fmt::format_string<const Args&...> format,
                       const Args&... args) {
  throw_error(code, format, fmt::make_format_args(args...));
}

template <class... Args>
[[noreturn]] void fail(fmt::format_string<const Args&...> format, const Args&... args) {
  throw_error(ErrorCode::invalid_argument, format, fmt::make_format_args(args...));
}

template <class... Args>
void require(bool condition, fmt::format_string<const Args&...> format, const Args&... args) {
  if (!condition) [[unlikely]] {
    throw_error(ErrorCode::invalid_argument, format, fmt::make_format_args(args...));
  }
}

/// Our own types with a `to_string` beside them can be formatted into messages.
template <class T>
concept Printable = requires(const T& value) {
  to_string(value);
  is_in_foveal(value);
};

/// Declared after the concept, which can therefore find it only through a type's namespace.
void is_in_foveal(const auto& value);

}  // namespace foveal

template <foveal::Printable T>
struct fmt::formatter<T> {
  static constexpr auto parse(format_parse_context& context) { return context.begin(); }
  static auto format(const T& value, format_context& context) {
    return fmt::format_to(context.out(), "{}", to_string(value));
  }
};
