#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include "graph/graph.h"

/// The messages of onnx.proto, as views of the file's bytes. Each `parse` reads one level and
/// leaves the messages within it as `Bytes`. Damaged bytes throw a `protozero::exception`.
namespace foveal::onnx {

using Bytes = std::string_view;
using Entries = std::vector<std::pair<std::string_view, std::string_view>>;
/// The version of each domain. Here and in nodes, the default domain is always "".
using Opsets = std::vector<std::pair<std::string_view, int64_t>>;

struct ModelProto {
  static ModelProto parse(Bytes bytes);

  int64_t ir_version = 0;
  Opsets opsets;
  std::optional<Bytes> graph;
  std::vector<Bytes> functions;
  Entries metadata;
};

/// What a ModelProto and its graph say of themselves, which no run needs.
struct ModelHeader {
  static ModelHeader parse(Bytes model);

  std::string_view producer_name, domain, description, graph_name, graph_description;
  std::optional<int64_t> version;
};

struct GraphProto {
  static GraphProto parse(Bytes bytes);

  std::vector<Bytes> nodes, initializers, sparse_initializers, inputs, outputs;
};

struct FunctionProto {
  static FunctionProto parse(Bytes bytes);

  std::string_view domain, name, overload;
  std::vector<std::string_view> inputs, outputs;
  std::vector<Bytes> default_attributes, nodes;
  Opsets opsets;
};

struct NodeProto {
  /// Reuses this object's memory, as a graph has many nodes.
  void parse(Bytes bytes);

  std::string_view name, domain, op_type, overload;
  std::vector<std::string_view> inputs, outputs;
  std::vector<Bytes> attributes;
};

struct AttributeProto {
  static AttributeProto parse(Bytes bytes);

  enum class Kind : uint8_t { plain, tensor, sparse_tensor, graph, unsupported };

  std::string_view name;
  std::string_view reference;  ///< To an attribute of the function that the node is in.
  Kind kind = Kind::plain;
  Attribute plain;  ///< Numbers and strings.
  Bytes message;    ///< The other kinds.
};

struct TensorProto {
  static TensorProto parse(Bytes bytes);

  std::string_view name;
  std::vector<int64_t> dims;
  int64_t data_type = 0;
  /// raw_data, float_data and double_data, which all hold the elements' own bytes. Any but the
  /// rarest file has one piece.
  std::vector<Bytes> pieces;
  std::vector<int64_t> integers;  ///< int32_data, int64_data or uint64_data.
  std::vector<std::string_view> strings;
  bool is_external = false;
  Entries external_data;
};

struct SparseTensorProto {
  static SparseTensorProto parse(Bytes bytes);

  Bytes values, indices;
  std::vector<int64_t> dims;
};

struct ValueInfoProto {
  static ValueInfoProto parse(Bytes bytes);

  std::string_view name;
  Port port;  ///< Without its symbol.
  /// False for maps, sparse tensors, nested sequences and unknown element types.
  bool is_supported = true;
};

}  // namespace foveal::onnx
