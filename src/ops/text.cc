#include "ops/text.h"

#include <re2/re2.h>

#include <algorithm>
#include <locale>
#include <unordered_set>

namespace foveal::ops {
namespace {

Strings split_one(std::string_view text, std::string_view delimiter, int64_t most_cuts) {
  constexpr std::string_view spaces = " \t\n\v\f\r";
  const auto skip_spaces = [&] {
    text.remove_prefix(std::min(text.find_first_not_of(spaces), text.size()));
  };
  Strings parts;
  while (true) {
    if (delimiter.empty()) {
      skip_spaces();
      if (text.empty()) return parts;
    }
    const size_t found = delimiter.empty() ? text.find_first_of(spaces) : text.find(delimiter);
    const size_t end = std::ssize(parts) == most_cuts ? text.npos : found;
    parts.emplace_back(text.substr(0, end));
    if (end == text.npos) return parts;
    text.remove_prefix(end + delimiter.size());
  }
}

std::string in_case(const std::string& text, LetterCase letter_case) {
  if (letter_case == LetterCase::unchanged) return text;
  // It is never destroyed, since queued work may still run as the process ends.
  static const std::locale& unicode = *new std::locale("C.UTF-8");
  const auto& coding = std::use_facet<std::codecvt<wchar_t, char, std::mbstate_t>>(unicode);
  std::mbstate_t state{};
  std::wstring letters(text.size(), 0);
  const char* read = nullptr;
  wchar_t* end = nullptr;
  coding.in(state, text.data(), text.data() + text.size(), read, letters.data(),
            letters.data() + letters.size(), end);
  require(read == text.data() + text.size() && std::mbsinit(&state) != 0,
          "a string is not valid UTF-8");
  for (wchar_t& letter : letters) {
    letter = letter_case == LetterCase::lower ? std::tolower(letter, unicode)
                                              : std::toupper(letter, unicode);
  }
  std::string changed(text.size() * coding.max_length(), 0);
  const wchar_t* encoded = nullptr;
  char* written = nullptr;
  coding.out(state, letters.data(), end, encoded, changed.data(), changed.data() + changed.size(),
             written);
  return {changed.data(), written};
}

}  // namespace

Strings strings_of(Value x) {
  require(x.dtype() == DType::string, "expected strings, got {}", x.type());
  const Tensor tensor = x.fetch();
  const std::span views = tensor.elements<std::string_view>();
  return {views.begin(), views.end()};
}

Value constant_beside(Value x, const Shape& shape, Strings strings) {
  return x.program().constant(Tensor::of_strings(shape, std::move(strings)));
}

Value string_concat(Value a, Value b) {
  const Shape shape = broadcast_shapes(a.shape(), b.shape());
  Strings joined = strings_of(broadcast(a, shape));
  for (size_t i = 0; const std::string& tail : strings_of(broadcast(b, shape))) joined[i++] += tail;
  return constant_beside(a, shape, std::move(joined));
}

SplitStrings string_split(Value x, std::string_view delimiter, int64_t most_cuts) {
  std::vector<Strings> rows;
  std::vector<int64_t> counts;
  for (const std::string& text : strings_of(x)) {
    counts.push_back(std::ssize(rows.emplace_back(split_one(text, delimiter, most_cuts))));
  }
  const int64_t width = counts.empty() ? 0 : std::ranges::max(counts);
  const Type type{DType::string, x.shape() + Shape{width}};
  type.check();
  Strings parts(type.size());
  for (size_t i = 0; i < rows.size(); ++i) std::ranges::move(rows[i], parts.begin() + i * width);
  return {constant_beside(x, type.shape, std::move(parts)),
          x.program().constant(Tensor::of(x.shape(), counts))};
}

Value change_case(Value x, LetterCase letter_case) {
  Strings strings = strings_of(x);
  for (std::string& text : strings) text = in_case(text, letter_case);
  return constant_beside(x, x.shape(), std::move(strings));
}

Value remove_words(Value x, std::span<const std::string> words, bool is_case_sensitive) {
  const LetterCase compared = is_case_sensitive ? LetterCase::unchanged : LetterCase::lower;
  std::unordered_set<std::string> unwanted;
  for (const std::string& word : words) unwanted.insert(in_case(word, compared));
  Strings kept = strings_of(x);
  std::erase_if(
      kept, [&](const std::string& text) { return unwanted.contains(in_case(text, compared)); });
  const Shape shape{std::ssize(kept)};
  return constant_beside(x, shape, std::move(kept));
}

Value regex_full_match(Value x, std::string_view pattern) {
  const RE2 regex(pattern, RE2::Quiet);
  require(regex.ok(), "the pattern '{}' is not valid: {}", pattern, regex.error());
  const Tensor matches({DType::boolean, x.shape()});
  std::ranges::transform(strings_of(x), matches.elements<bool>().begin(),
                         [&](const std::string& text) { return RE2::FullMatch(text, regex); });
  return x.program().constant(matches);
}

}  // namespace foveal::ops
