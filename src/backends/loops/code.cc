#include "backends/loops/code.h"

#include <algorithm>
#include <cctype>
#include <ranges>

namespace foveal::loops {

void collect_words(std::string_view text, Words& words) {
  const auto is_letter = [](unsigned char c) { return std::isalnum(c) != 0 || c == '_'; };
  for (const auto* at = text.begin(); at != text.end();) {
    const auto* begin = std::find_if(at, text.end(), is_letter);
    at = std::find_if_not(begin, text.end(), is_letter);
    words.emplace(begin, at);
  }
}

std::string substitute(std::string_view text,
                       std::initializer_list<std::pair<std::string_view, std::string>> pairs) {
  std::string result(text);
  for (const auto& [from, to] : pairs) {
    for (size_t at = 0; (at = result.find(from, at)) != std::string::npos; at += to.size()) {
      result.replace(at, from.size(), to);
    }
  }
  return result;
}

void Code::add(const std::string& text, std::string defines) {
  lines_.push_back({std::string(2 * scopes_.size(), ' ') + text + '\n', std::move(defines)});
}

void Code::block(const std::string& header, FunctionRef<void()> body) {
  add(header.empty() ? "{" : header + " {");
  scopes_.emplace_back();
  body();
  scopes_.pop_back();
  add("}");
}

void Code::loop(std::string_view stem, const Index& count, FunctionRef<void(const Index&)> body,
                bool backwards) {
  if (count.high() == 1) return body(0);
  const std::string name = fresh(stem);
  block(backwards
            ? fmt::format("for (int32_t {0} = {1}; {0} >= 0; --{0})", name, (count - 1).text())
            : fmt::format("for (int32_t {0} = 0; {0} < {1}; ++{0})", name, count.text()),
        [&] { body(Index::variable(name, 0, count.high() - 1)); });
}

void Code::loops(std::string_view stem, const Shape& shape,
                 FunctionRef<void(const Indices&)> body) {
  if (shape.empty()) return body({});
  loops(stem, shape.slice(0, shape.size() - 1), [&](Indices indices) {
    indices.emplace_back();
    loop(stem, shape.back(), [&](const Index& last) {
      indices.back() = last;
      body(indices);
    });
  });
}

std::string Code::fresh(std::string_view stem) {
  return fmt::format("{}{}", stem, counts_[std::string(stem)]++);
}

std::string Code::define(std::string_view stem, std::string_view type,
                         const std::string& expression) {
  std::string name = fresh(stem);
  add(fmt::format("const {} {} = {};", type, name, expression), name);
  return name;
}

Index Code::define(std::string_view stem, const Index& index, int64_t low, int64_t high) {
  low = std::clamp(index.low(), low, high);
  high = std::clamp(index.high(), low, high);
  if (low == high) return low;
  const bool is_name = index.text().find(' ') == std::string::npos && index.low() >= 0;
  return Index::variable(is_name ? index.text() : define(stem, "int32_t", index.text()), low, high);
}

const std::string* Code::recall(const std::string& key) const {
  for (const auto& scope : scopes_) {
    if (const auto found = scope.find(key); found != scope.end()) return &found->second;
  }
  return nullptr;
}

void Code::remember(std::string key, std::string value) {
  scopes_.back().emplace(std::move(key), std::move(value));
}

std::string Code::text() const {
  Words used;
  std::vector<const std::string*> kept;
  for (const Line& line : std::views::reverse(lines_)) {
    if (!line.defines.empty() && !used.contains(line.defines)) continue;
    collect_words(line.text, used);
    kept.push_back(&line.text);
  }
  std::string text;
  for (const std::string* line : std::views::reverse(kept)) text += *line;
  return text;
}

std::string Definitions::add(std::string name, std::string text) {
  if (names_.insert(name).second) entries_.emplace_back(name, std::move(text));
  return name;
}

std::string Definitions::needed_by(std::string_view code) const {
  Words used;
  collect_words(code, used);
  std::string text;
  for (const auto& [name, definition] : std::views::reverse(entries_)) {
    if (!used.contains(name)) continue;
    collect_words(definition, used);
    text.insert(0, definition + '\n');
  }
  return text;
}

}  // namespace foveal::loops
