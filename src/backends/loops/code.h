#pragma once

#include <fmt/format.h>

#include <initializer_list>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "backends/loops/index.h"
#include "core/function_ref.h"

namespace foveal::loops {

using Words = std::set<std::string, std::less<>>;

/// Adds the names that occur in `text`.
void collect_words(std::string_view text, Words& words);

/// `text` with each first of a pair replaced by its second.
std::string substitute(std::string_view text,
                       std::initializer_list<std::pair<std::string_view, std::string>> pairs);

/// The statements of one function. Counters and indices are int32_t.
class Code {
 public:
  template <class... Args>
  void line(fmt::format_string<Args...> format, Args&&... args) {
    add(fmt::format(format, std::forward<Args>(args)...));
  }
  /// `header { body }`.
  void block(const std::string& header, FunctionRef<void()> body);
  /// Counts from 0 to `count - 1`, or down. One trip takes no loop.
  void loop(std::string_view stem, const Index& count, FunctionRef<void(const Index&)> body,
            bool backwards = false);
  /// One loop for each axis.
  void loops(std::string_view stem, const Shape& shape, FunctionRef<void(const Indices&)> body);

  /// A name that is new in this function.
  std::string fresh(std::string_view stem);
  /// Names a value. The definition is left out if nothing uses it.
  std::string define(std::string_view stem, std::string_view type, const std::string& expression);
  /// Names an index, which is known to lie from `low` to `high` wherever it is used.
  Index define(std::string_view stem, const Index& index, int64_t low, int64_t high);

  /// What was remembered in this block or in one around it; null if nothing was.
  const std::string* recall(const std::string& key) const;
  void remember(std::string key, std::string value);

  std::string text() const;

 private:
  struct Line {
    std::string text;
    std::string defines;
  };

  void add(const std::string& text, std::string defines = {});

  std::vector<Line> lines_;
  std::vector<std::map<std::string, std::string>> scopes_{1};
  std::map<std::string, int, std::less<>> counts_;
};

/// Helper functions and macros, each added after those that it uses.
class Definitions {
 public:
  /// Gives `name` back. Adding it again changes nothing.
  std::string add(std::string name, std::string text);
  /// The definitions that `code` needs, directly or not.
  std::string needed_by(std::string_view code) const;

 private:
  std::vector<std::pair<std::string, std::string>> entries_;
  Words names_;
};

}  // namespace foveal::loops
