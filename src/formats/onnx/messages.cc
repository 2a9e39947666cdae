#include "formats/onnx/messages.h"

#include <protozero/pbf_reader.hpp>

namespace foveal::onnx {
namespace {

using protozero::pbf_wire_type;

// A field is known by its number and wire type together; any other is skipped, as Protobuf says.
constexpr uint32_t varint(uint32_t number) {
  return protozero::tag_and_type(number, pbf_wire_type::varint);
}
constexpr uint32_t sized(uint32_t number) {
  return protozero::tag_and_type(number, pbf_wire_type::length_delimited);
}
constexpr uint32_t fixed32(uint32_t number) {
  return protozero::tag_and_type(number, pbf_wire_type::fixed32);
}
constexpr uint32_t fixed64(uint32_t number) {
  return protozero::tag_and_type(number, pbf_wire_type::fixed64);
}

class Fields : public protozero::pbf_reader {
 public:
  explicit Fields(Bytes bytes) : pbf_reader(bytes.data(), bytes.size()) {}

  /// The field's bytes, for every wire type but varint.
  Bytes bytes() {
    if (wire_type() == pbf_wire_type::length_delimited) {
      const protozero::data_view view = get_view();
      return {view.data(), view.size()};
    }
    const char* begin = data().data();
    skip();
    return {begin, data().data()};
  }

  std::string_view domain() {
    const std::string_view name = bytes();
    return name == "ai.onnx" ? "" : name;
  }

  /// A repeated field may come packed or one number at a time.
  void append_to(std::vector<int64_t>& integers) {
    if (wire_type() == pbf_wire_type::varint) {
      integers.push_back(get_int64());
      return;
    }
    for (const int64_t integer : get_packed_int64()) integers.push_back(integer);
  }
  void append_to(std::vector<double>& numbers) {
    if (wire_type() == pbf_wire_type::fixed32) {
      numbers.push_back(get_float());
      return;
    }
    for (const float number : get_packed_float()) numbers.push_back(number);
  }
};

Entries::value_type parse_entry(Bytes bytes) {
  Entries::value_type entry;
  for (Fields field(bytes); field.next();) {
    switch (field.tag_and_type()) {
      case sized(1): entry.first = field.bytes(); break;
      case sized(2): entry.second = field.bytes(); break;
      default: field.skip();
    }
  }
  return entry;
}

Opsets::value_type parse_opset(Bytes bytes) {
  Opsets::value_type opset;
  for (Fields field(bytes); field.next();) {
    switch (field.tag_and_type()) {
      case sized(1): opset.first = field.domain(); break;
      case varint(2): opset.second = field.get_int64(); break;
      default: field.skip();
    }
  }
  return opset;
}

std::vector<Dimension> parse_shape(Bytes bytes) {
  std::vector<Dimension> shape;
  for (Fields axis(bytes); axis.next(1, pbf_wire_type::length_delimited);) {
    Dimension& dimension = shape.emplace_back();
    for (Fields field(axis.bytes()); field.next();) {
      switch (field.tag_and_type()) {
        case varint(1): dimension.extent = field.get_int64(); break;
        case sized(2): dimension.name = field.bytes(); break;
        default: field.skip();
      }
    }
  }
  return shape;
}

bool parse_tensor_type(Bytes bytes, Port& port) {
  int64_t number = 0;
  for (Fields field(bytes); field.next();) {
    switch (field.tag_and_type()) {
      case varint(1): number = field.get_int64(); break;
      case sized(2): port.shape = parse_shape(field.bytes()); break;
      default: field.skip();
    }
  }
  port.dtype = dtype_from_number(number);
  return port.dtype || number == 0;
}

Bytes element_type(Bytes container) {
  Fields field(container);
  return field.next(1, pbf_wire_type::length_delimited) ? field.bytes() : Bytes();
}

/// False if a port cannot describe the type.
bool parse_type(Bytes bytes, Port& port) {
  for (Fields field(bytes); field.next();) {
    switch (field.tag_and_type()) {
      case sized(1): return parse_tensor_type(field.bytes(), port);
      case sized(4):
        return !std::exchange(port.is_sequence, true) &&
               parse_type(element_type(field.bytes()), port);
      case sized(9):
        return !port.is_sequence && !std::exchange(port.is_optional, true) &&
               parse_type(element_type(field.bytes()), port);
      case sized(5):
      case sized(7):
      case sized(8): return false;
      default: field.skip();
    }
  }
  return true;
}

/// AttributeProto.AttributeType.
enum class AttributeType : int32_t {
  undefined = 0,
  number = 1,
  integer = 2,
  text = 3,
  tensor = 4,
  graph = 5,
  numbers = 6,
  integers = 7,
  texts = 8,
  sparse_tensor = 11,
  type = 13,
};

}  // namespace

ModelProto ModelProto::parse(Bytes bytes) {
  ModelProto model;
  for (Fields field(bytes); field.next();) {
    switch (field.tag_and_type()) {
      case varint(1): model.ir_version = field.get_int64(); break;
      case sized(7): model.graph = field.bytes(); break;
      case sized(8): model.opsets.push_back(parse_opset(field.bytes())); break;
      case sized(14): model.metadata.push_back(parse_entry(field.bytes())); break;
      case sized(25): model.functions.push_back(field.bytes()); break;
      default: field.skip();
    }
  }
  return model;
}

ModelHeader ModelHeader::parse(Bytes model) {
  ModelHeader header;
  Bytes graph;
  for (Fields field(model); field.next();) {
    switch (field.tag_and_type()) {
      case sized(2): header.producer_name = field.bytes(); break;
      case sized(4): header.domain = field.bytes(); break;
      case varint(5): header.version = field.get_int64(); break;
      case sized(6): header.description = field.bytes(); break;
      case sized(7): graph = field.bytes(); break;
      default: field.skip();
    }
  }
  for (Fields field(graph); field.next();) {
    switch (field.tag_and_type()) {
      case sized(2): header.graph_name = field.bytes(); break;
      case sized(10): header.graph_description = field.bytes(); break;
      default: field.skip();
    }
  }
  return header;
}

GraphProto GraphProto::parse(Bytes bytes) {
  GraphProto graph;
  for (Fields field(bytes); field.next();) {
    switch (field.tag_and_type()) {
      case sized(1): graph.nodes.push_back(field.bytes()); break;
      case sized(5): graph.initializers.push_back(field.bytes()); break;
      case sized(11): graph.inputs.push_back(field.bytes()); break;
      case sized(12): graph.outputs.push_back(field.bytes()); break;
      case sized(15): graph.sparse_initializers.push_back(field.bytes()); break;
      default: field.skip();
    }
  }
  return graph;
}

FunctionProto FunctionProto::parse(Bytes bytes) {
  FunctionProto function;
  for (Fields field(bytes); field.next();) {
    switch (field.tag_and_type()) {
      case sized(1): function.name = field.bytes(); break;
      case sized(4): function.inputs.push_back(field.bytes()); break;
      case sized(5): function.outputs.push_back(field.bytes()); break;
      case sized(7): function.nodes.push_back(field.bytes()); break;
      case sized(9): function.opsets.push_back(parse_opset(field.bytes())); break;
      case sized(10): function.domain = field.domain(); break;
      case sized(11): function.default_attributes.push_back(field.bytes()); break;
      case sized(13): function.overload = field.bytes(); break;
      default: field.skip();
    }
  }
  return function;
}

void NodeProto::parse(Bytes bytes) {
  name = domain = op_type = overload = {};
  inputs.clear();
  outputs.clear();
  attributes.clear();
  for (Fields field(bytes); field.next();) {
    switch (field.tag_and_type()) {
      case sized(1): inputs.push_back(field.bytes()); break;
      case sized(2): outputs.push_back(field.bytes()); break;
      case sized(3): name = field.bytes(); break;
      case sized(4): op_type = field.bytes(); break;
      case sized(5): attributes.push_back(field.bytes()); break;
      case sized(7): domain = field.domain(); break;
      case sized(8): overload = field.bytes(); break;
      default: field.skip();
    }
  }
}

AttributeProto AttributeProto::parse(Bytes bytes) {
  using enum AttributeType;
  AttributeProto attribute;
  AttributeType declared = undefined;
  AttributeType found = undefined;  // The earliest files declare no type.
  std::vector<double> floats;
  std::vector<int64_t> ints;
  std::vector<std::string> strings;
  double f = 0;
  int64_t i = 0;
  std::string_view s;
  for (Fields field(bytes); field.next();) {
    switch (field.tag_and_type()) {
      case sized(1): attribute.name = field.bytes(); break;
      case sized(21): attribute.reference = field.bytes(); break;
      case varint(20): declared = AttributeType{field.get_enum()}; break;
      case fixed32(2): found = number, f = field.get_float(); break;
      case varint(3): found = integer, i = field.get_int64(); break;
      case sized(4): found = text, s = field.bytes(); break;
      case sized(14): found = type, s = field.bytes(); break;
      case sized(5): found = tensor, attribute.message = field.bytes(); break;
      case sized(6): found = graph, attribute.message = field.bytes(); break;
      case sized(22): found = sparse_tensor, attribute.message = field.bytes(); break;
      case sized(7):
      case fixed32(7): found = numbers, field.append_to(floats); break;
      case sized(8):
      case varint(8): found = integers, field.append_to(ints); break;
      case sized(9): found = texts, strings.emplace_back(field.bytes()); break;
      default: field.skip();
    }
  }
  switch (declared != undefined ? declared : found) {
    case number: attribute.plain = f; break;
    case integer: attribute.plain = i; break;
    case type:  // Only Optional has one. Its bytes are kept for the writer alone.
    case text: attribute.plain = std::string(s); break;
    case numbers: attribute.plain = std::move(floats); break;
    case undefined:
    case integers: attribute.plain = std::move(ints); break;
    case texts: attribute.plain = std::move(strings); break;
    case tensor: attribute.kind = Kind::tensor; break;
    case sparse_tensor: attribute.kind = Kind::sparse_tensor; break;
    case graph: attribute.kind = Kind::graph; break;
    default: attribute.kind = Kind::unsupported;
  }
  return attribute;
}

TensorProto TensorProto::parse(Bytes bytes) {
  TensorProto tensor;
  for (Fields field(bytes); field.next();) {
    switch (field.tag_and_type()) {
      case sized(1):
      case varint(1): field.append_to(tensor.dims); break;
      case varint(2): tensor.data_type = field.get_int64(); break;
      case sized(4):
      case fixed32(4):
      case sized(9):
      case sized(10):
      case fixed64(10): tensor.pieces.push_back(field.bytes()); break;
      case sized(5):
      case varint(5):
      case sized(7):
      case varint(7):
      case sized(11):
      case varint(11): field.append_to(tensor.integers); break;
      case sized(6): tensor.strings.push_back(field.bytes()); break;
      case sized(8): tensor.name = field.bytes(); break;
      case sized(13): tensor.external_data.push_back(parse_entry(field.bytes())); break;
      case varint(14): tensor.is_external = field.get_enum() == 1; break;
      default: field.skip();
    }
  }
  return tensor;
}

SparseTensorProto SparseTensorProto::parse(Bytes bytes) {
  SparseTensorProto tensor;
  for (Fields field(bytes); field.next();) {
    switch (field.tag_and_type()) {
      case sized(1): tensor.values = field.bytes(); break;
      case sized(2): tensor.indices = field.bytes(); break;
      case sized(3):
      case varint(3): field.append_to(tensor.dims); break;
      default: field.skip();
    }
  }
  return tensor;
}

ValueInfoProto ValueInfoProto::parse(Bytes bytes) {
  ValueInfoProto value;
  for (Fields field(bytes); field.next();) {
    switch (field.tag_and_type()) {
      case sized(1): value.name = field.bytes(); break;
      case sized(2): value.is_supported = parse_type(field.bytes(), value.port); break;
      default: field.skip();
    }
  }
  if (!value.is_supported) value.port = {};
  value.port.name = value.name;
  return value;
}

}  // namespace foveal::onnx
