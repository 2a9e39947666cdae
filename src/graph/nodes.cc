#include "graph/nodes.h"

#include <algorithm>

#include "graph/operator.h"

namespace foveal {

std::string node_label(std::string_view name, std::string_view op_type) {
  return fmt::format("node '{}' ({})", name, op_type);
}

std::string_view node_name(const Node& node) {
  const std::string_view label = node.label;
  const size_t open = label.find('\''), close = label.rfind("' (");
  return open < close && close != label.npos ? label.substr(open + 1, close - open - 1) : label;
}

bool has_word(std::string_view words, std::string_view word) {
  for (size_t begin = 0; begin < words.size();) {
    const size_t end = std::min(words.find(' ', begin), words.size());
    if (words.substr(begin, end - begin) == word) return true;
    begin = end + 1;
  }
  return false;
}

bool is_one_of(const Node& node, std::string_view operators) {
  return has_word(operators, node.op->name);
}

const Attribute* find_attribute(const Node& node, std::string_view name) {
  for (const auto& [key, attribute] : node.attributes) {
    if (key == name) return &attribute;
  }
  return nullptr;
}

std::vector<size_t> nodes_behind(std::span<const Node> nodes, SymbolSet& needed) {
  std::vector<size_t> places;
  for (size_t place = nodes.size(); place-- > 0;) {
    const Node& node = nodes[place];
    if (std::ranges::none_of(node.outputs, [&](Symbol s) { return needed.contains(s); })) continue;
    needed.insert(node.inputs.begin(), node.inputs.end());
    needed.insert(node.captures.begin(), node.captures.end());
    needed.erase(no_symbol);
    places.push_back(place);
  }
  std::ranges::reverse(places);
  return places;
}

void keep_nodes_behind(std::vector<Node>& nodes, SymbolSet& needed) {
  std::vector<Node> kept;
  for (const size_t place : nodes_behind(nodes, needed)) kept.push_back(std::move(nodes[place]));
  nodes = std::move(kept);
}

}  // namespace foveal
