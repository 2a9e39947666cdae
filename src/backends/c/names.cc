#include "backends/c/names.h"

#include <algorithm>
#include <array>

#include "core/error.h"

namespace foveal::c {
namespace {

constexpr size_t longest_name = 48;
constexpr size_t longest_comment = 72;

bool is_letter(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); }
bool is_letter_or_digit(char c) { return is_letter(c) || (c >= '0' && c <= '9'); }

}  // namespace

void check_name(std::string_view name) {
  const auto is_allowed = [](char c) { return is_letter_or_digit(c) || c == '_'; };
  require(!name.empty() && name.size() <= longest_name && is_letter(name.front()) &&
              std::ranges::all_of(name, is_allowed),
          "the name '{}' must be a letter followed by letters, digits or underscores, {} at most",
          name, longest_name);
  constexpr std::array headers{"alloca", "endian", "features", "limits", "math",
                               "newlib", "stdarg", "stddef",   "stdint", "stdio",
                               "stdlib", "string", "strings"};
  require(std::ranges::find(headers, name) == headers.end(),
          "the name '{0}' would hide the C library's <{0}.h>", name);
}

std::string identifier(std::string_view prefix, std::string_view text) {
  std::string name = std::string(prefix) + '_';
  for (const char c : text.substr(0, longest_name)) {
    if (is_letter_or_digit(c)) name += c;
    if (!is_letter_or_digit(c) && name.back() != '_') name += '_';
  }
  if (name.back() == '_') name.pop_back();
  return name;
}

std::string comment_text(std::string_view text) {
  // Of a long name, the end tells most.
  std::string safe = text.size() > longest_comment
                         ? "..." + std::string(text.substr(text.size() - longest_comment))
                         : std::string(text);
  constexpr std::string_view marks = " '(),-./:;<=>[]_";
  std::ranges::replace_if(
      safe,
      [&](char c) { return !is_letter_or_digit(c) && marks.find(c) == std::string_view::npos; },
      '_');
  return safe;
}

std::string upper_case(std::string text) {
  for (char& c : text) c = c >= 'a' && c <= 'z' ? static_cast<char>(c - 'a' + 'A') : c;
  return text;
}

}  // namespace foveal::c
