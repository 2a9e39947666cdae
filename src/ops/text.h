#pragma once

#include <span>
#include <string>
#include <string_view>

#include "ir/primitives.h"

/// Operators on UTF-8 strings. Strings are always known while lowering, so these give constants.
namespace foveal::ops {

using Strings = std::vector<std::string>;
Strings strings_of(Value x);
/// In the program of `x`.
Value constant_beside(Value x, const Shape& shape, Strings strings);

/// The operands broadcast.
Value string_concat(Value a, Value b);

struct SplitStrings {
  Value parts;   ///< Along a new last axis, filled up with empty strings.
  Value counts;  ///< int64
};
/// Cuts each string at its first `most_cuts` delimiters; a negative limit is none. An empty
/// delimiter stands for runs of white space, which give no empty parts.
SplitStrings string_split(Value x, std::string_view delimiter, int64_t most_cuts);

enum class LetterCase : uint8_t { unchanged, lower, upper };
Value change_case(Value x, LetterCase letter_case);
/// A vector of the strings of `x` that are not among the `words`.
Value remove_words(Value x, std::span<const std::string> words, bool is_case_sensitive);

/// Whether the whole of each string matches `pattern`, which is in the syntax of RE2.
Value regex_full_match(Value x, std::string_view pattern);

}  // namespace foveal::ops
