#pragma once

#include <span>
#include <string>
#include <string_view>
#include <unordered_set>
#include <vector>

#include "graph/graph.h"

/// Reading nodes, other than to lower them.
namespace foveal {

/// Such as "node 'stem' (Conv)".
std::string node_label(std::string_view name, std::string_view op_type);
/// The name in a node's label.
std::string_view node_name(const Node& node);

/// Whether `word` is among `words`, which are separated by spaces.
bool has_word(std::string_view words, std::string_view word);
/// Whether the node's operator has one of these names, in whichever domain.
bool is_one_of(const Node& node, std::string_view operators);

inline Symbol input_of(const Node& node, size_t index) {
  return index < node.inputs.size() ? node.inputs[index] : no_symbol;
}

/// Null if there is none of that name.
const Attribute* find_attribute(const Node& node, std::string_view name);

/// Null too if it is of another kind.
template <class T>
const T* attribute_if(const Node& node, std::string_view name) {
  return std::get_if<T>(find_attribute(node, name));
}

template <class T>
T attribute_or(const Node& node, std::string_view name, const T& fallback) {
  const T* value = attribute_if<T>(node, name);
  return value != nullptr ? *value : fallback;
}

using SymbolSet = std::unordered_set<Symbol>;

/// The places, in order, of the nodes that `needed` depend on. What those read joins `needed`.
std::vector<size_t> nodes_behind(std::span<const Node> nodes, SymbolSet& needed);
/// Likewise, and removes all others.
void keep_nodes_behind(std::vector<Node>& nodes, SymbolSet& needed);

}  // namespace foveal
