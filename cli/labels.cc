#include "labels.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <filesystem>
#include <fstream>
#include <map>
#include <nlohmann/json.hpp>
#include <optional>

namespace foveal::cli {
namespace {

using Labels = std::vector<std::string>;
using Rows = std::vector<std::string_view>;
using Entry = std::pair<size_t, std::string>;
using Numbered = std::map<size_t, std::string>;

constexpr uintmax_t most_bytes = 64 << 20;
constexpr std::string_view separators = " \t,;:|";

std::string read_text(const std::string& path) {
  std::error_code error;
  const uintmax_t size = std::filesystem::file_size(path, error);
  if (error) throw std::runtime_error(error.message());
  if (size > most_bytes) throw std::runtime_error("it is past the limit of 64 MiB");
  std::string text(size, '\0');
  if (!std::ifstream(path, std::ios::binary).read(text.data(), std::ssize(text))) {
    throw std::runtime_error("it cannot be read");
  }
  const auto as_json = [&](nlohmann::json::error_handler_t on_stray_bytes) {
    return nlohmann::json(text).dump(-1, ' ', false, on_stray_bytes);
  };
  if (text.find('\0') != std::string::npos ||
      as_json(nlohmann::json::error_handler_t::ignore) !=
          as_json(nlohmann::json::error_handler_t::replace)) {
    throw std::runtime_error("it is not UTF-8 text; save it with that encoding");
  }
  return text.starts_with("\xef\xbb\xbf") ? text.substr(3) : text;
}

std::string_view trimmed(std::string_view text, std::string_view margin) {
  text.remove_prefix(std::min(text.find_first_not_of(margin), text.size()));
  return text.substr(0, text.find_last_not_of(margin) + 1);
}

/// Without the separators and quotes that spreadsheets and Python put around it.
std::string bare(std::string_view field) {
  if (const auto inner = trimmed(field, separators); !inner.empty()) field = inner;
  const char quote = field.empty() ? ' ' : field.front();
  if (field.size() < 3 || field.back() != quote || (quote != '"' && quote != '\'')) {
    return std::string(field);
  }
  std::string text;
  for (size_t i = 1; i + 1 < field.size(); ++i) {
    text += field[i];
    if (field[i] == quote && field[i + 1] == quote) ++i;
  }
  return text;
}

/// A row such as `3: cat`, `3,cat` or `"3";"cat"`.
std::optional<Entry> number_then_name(std::string_view row) {
  row.remove_prefix(std::min(row.find_first_not_of("{\"' \t,;"), row.size()));
  size_t number = 0;
  const auto [end, error] = std::from_chars(row.data(), row.data() + row.size(), number);
  if (error != std::errc()) return std::nullopt;
  row.remove_prefix(end - row.data());
  if (row.starts_with(".0")) row.remove_prefix(2);
  if (row.find_first_of("\"'.)") == 0) row.remove_prefix(1);
  if (row.find_first_of(separators) != 0) return std::nullopt;
  if (row.ends_with("'}") || row.ends_with("\"}")) row.remove_suffix(1);
  return Entry(number, bare(row));
}

/// A row such as `cat,3`.
std::optional<Entry> name_then_number(std::string_view row) {
  const size_t gap = row.find_last_of(",;\t");
  if (gap == std::string_view::npos) return std::nullopt;
  const std::string number = bare(row.substr(gap));
  if (number.find_first_not_of("0123456789") != std::string::npos) return std::nullopt;
  return number_then_name(number + ',' + std::string(row.substr(0, gap)));
}

/// The names in order, if they are numbered from 0 or from 1 without a gap.
std::optional<Labels> in_order(const Numbered& numbered) {
  if (numbered.empty() || numbered.begin()->first > 1 ||
      numbered.rbegin()->first - numbered.begin()->first + 1 != numbered.size()) {
    return std::nullopt;
  }
  Labels labels;
  for (const auto& [number, name] : numbered) labels.push_back(name);
  return labels;
}

Labels from_json(const nlohmann::json& document) {
  const nlohmann::json& json = document.contains("id2label") ? document["id2label"] : document;
  Numbered numbered;
  for (const auto& [key, value] : json.items()) {
    // Keras pairs each name with an identifier, which comes first.
    const nlohmann::json& name = value.is_array() && !value.empty() ? value.back() : value;
    if (const auto entry = number_then_name(key + ':'); entry && name.is_string()) {
      numbered[entry->first] = name;
    } else if (json.is_object() && name.is_number_unsigned()) {
      numbered[name.get<size_t>()] = key;
    } else {
      throw std::runtime_error("its entry '" + key + "' does not pair a name with a number");
    }
  }
  const std::optional<Labels> labels = in_order(numbered);
  if (!labels) throw std::runtime_error("its classes are not numbered 0, 1, 2 and so on");
  return *labels;
}

/// Those that hold something, and are not the fences of a Markdown block.
Rows rows_of(std::string_view text) {
  Rows rows;
  for (size_t begin = 0; begin < text.size();) {
    const size_t end = std::min(text.find_first_of("\r\n", begin), text.size());
    const std::string_view row = trimmed(text.substr(begin, end - begin), " \t");
    if (!row.empty() && !row.starts_with("```")) rows.push_back(row);
    begin = end + 1;
  }
  return rows;
}

Labels from_rows(const Rows& rows, size_t count) {
  // A name may itself hold a number, so rows count as numbered only if the numbers are complete.
  for (const auto split : {number_then_name, name_then_number}) {
    Numbered numbered;
    size_t found = 0;
    for (const std::string_view row : rows) {
      if (const auto entry = split(row)) {
        numbered.insert(*entry);
        ++found;
      }
    }
    const std::optional<Labels> labels = in_order(numbered);
    if (labels && found == labels->size() && (found == count || found == rows.size()))
      return *labels;
  }
  Labels labels;
  for (const std::string_view row : rows) labels.push_back(bare(row));
  return labels;
}

}  // namespace

Labels read_labels(const std::string& path, size_t count) {
  try {
    const std::string text = read_text(path);
    const Rows rows = rows_of(text);
    std::string joined;
    for (const std::string_view row : rows) joined.append(row).push_back('\n');
    const nlohmann::json json =
        nlohmann::json::parse(joined, nullptr, false, /*ignore_comments=*/true);
    Labels labels = json.is_structured() ? from_json(json) : from_rows(rows, count);
    if (labels.size() == count) return labels;
    if (json.is_discarded() && joined.find_first_of("[{") == 0) {
      throw std::runtime_error("it is not valid JSON");
    }
    throw std::runtime_error(fmt::format(
        "it has {} names, but the model has {} classes; expected one name a line and no title",
        labels.size(), count));
  } catch (const std::runtime_error& error) {
    throw std::runtime_error(fmt::format("{}: {}", path, error.what()));
  }
}

}  // namespace foveal::cli
