#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "graph/operator.h"

/// The public operators. Calls, the builder, signatures and the reference page all read this table.
namespace foveal::library {

/// Of these operators' nodes in an ONNX file.
inline constexpr std::string_view domain = "foveal";
/// Files record it. It rises whenever a stored node would change its meaning, and an entry then
/// lowers the nodes of earlier versions as before.
inline constexpr int version = 1;

enum class Arity : uint8_t { one, optional, many };

/// An input or output. Only the last can have `Arity::many`, which allows none.
struct Operand {
  std::string_view name;
  Arity arity = Arity::one;
  bool is_list = false;  ///< A sequence of tensors.
  /// For an optional output, the flag that asks for it.
  std::string_view flag = {};
};

/// What an attribute holds, and the alternative of `Attribute` that it has in a completed node.
enum class Kind : uint8_t {
  integer,   ///< int64_t
  flag,      ///< int64_t, 0 or 1
  number,    ///< double
  choice,    ///< std::string, one of `Parameter::choices`
  dtype,     ///< std::string, as `DTypeInfo::name`
  integers,  ///< std::vector<int64_t>
  numbers,   ///< std::vector<double>
  graph,     ///< A subgraph whose inputs are the node's `Arity::many` inputs.
};

/// An attribute, as the table declares it.
struct Parameter {
  std::string_view name;
  Kind kind;
  bool is_required = false;
  /// With neither this nor `is_required`, leaving the attribute out has a meaning of its own.
  std::optional<Attribute> fallback = {};
  std::vector<std::string_view> choices = {};
};

class Call;

/// A node's `op` may point at an entry, and its `lower` takes nodes that are not yet completed.
struct Entry : Operator {
  std::string_view family;
  std::string_view doc;
  std::vector<Operand> inputs;
  std::vector<Operand> outputs;
  std::vector<Parameter> parameters;
  std::function<Results(const Call& call)> body;
  /// It runs even if an input was not produced. Any other entry then produces nothing itself.
  bool joins_branches = false;
  /// For outputs with `Arity::many`: how many a completed node gives, unless shapes decide that.
  std::optional<int> (*count_outputs)(const Node& node) = nullptr;

  /// Null if there is none of that name.
  const Parameter* parameter(std::string_view parameter_name) const;
};

/// Family by family. Names are plain, as in "if": each language escapes those that it reserves.
std::span<const Entry> entries();
/// Null if there is none of that name.
const Entry* find(std::string_view name);

/// Checks a node's inputs and attributes against `entry`. Afterwards the attributes are in the
/// entry's order, with defaults filled in and each in the form of its `Kind`: an integer may be
/// given for a number, one value for a list of one, and ONNX's number for an element type.
void complete(const Entry& entry, Node& node);

/// How many outputs a completed node gives; nothing if the shapes of its inputs decide that.
std::optional<int> output_count(const Entry& entry, const Node& node);

}  // namespace foveal::library
