#include "formats/tflite/options.h"

#include <flatbuffers/flexbuffers.h>

#include <algorithm>

namespace foveal::tflite {
namespace {

struct Option {
  std::string name;
  std::string_view kind;
};

std::vector<Option> options_of(const Operator& op) {
  std::vector<Option> options;
  for (std::string_view rest = op.attributes; !rest.empty();) {
    const std::string_view word = rest.substr(0, rest.find(' '));
    const size_t colon = word.find(':');
    options.push_back({std::string(word.substr(0, colon)), word.substr(colon + 1)});
    rest.remove_prefix(std::min(word.size() + 1, rest.size()));
  }
  return options;
}

Attribute field_value(const Table& options, int field, std::string_view kind) {
  if (kind == "i8") return int64_t{options.scalar<int8_t>(field)};
  if (kind == "i32") return int64_t{options.scalar<int32_t>(field)};
  if (kind == "i64") return options.scalar<int64_t>(field);
  if (kind == "f32") return double{options.scalar<float>(field)};
  if (kind == "[i32]") {
    const auto values = options.numbers<int32_t>(field);
    return std::vector<int64_t>(values.begin(), values.end());
  }
  const auto values = options.numbers<float>(field);
  return std::vector<double>(values.begin(), values.end());
}

}  // namespace

void read_builtin_options(const Table& options, SubgraphSource subgraph, Node& node) {
  for (int field = 0; const auto& [name, kind] : options_of(*node.op)) {
    if (kind == "graph") {
      node.attributes.emplace_back(name, subgraph(options.scalar<int32_t>(field)));
    } else if (kind != "unused" && options.has(field)) {
      node.attributes.emplace_back(name, field_value(options, field, kind));
    }
    ++field;
  }
}

void read_custom_options(std::span<const uint8_t> options, Node& node) {
  if (options.empty()) return;
  std::vector<uint8_t> visited;
  require(flexbuffers::VerifyBuffer(options.data(), options.size(), &visited),
          "its options are damaged");
  const flexbuffers::Map map = flexbuffers::GetRoot(options.data(), options.size()).AsMap();
  require(map.Keys().size() == map.size(), "its options are damaged");
  for (const auto& [name, kind] : options_of(*node.op)) {
    const flexbuffers::Reference value = map[name];
    if (!value.IsNumeric() && !value.IsBool()) continue;
    node.attributes.emplace_back(
        name, kind == "f32" ? Attribute(value.AsDouble()) : Attribute(value.AsInt64()));
  }
}

}  // namespace foveal::tflite
