#include "formats/onnx/writer.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <protozero/pbf_writer.hpp>
#include <unordered_set>

#include "core/atomic_file.h"
#include "formats/onnx/reader_limits.h"
#include "library/user_operators.h"

namespace foveal {
namespace {

using Message = protozero::pbf_writer;

struct Versions {
  int ir;
  int opset;
};

/// The earliest that will do for a file with that element type, which the most tools can open.
Versions versions_for(DType newest) {
  if (newest >= DType::f6e2m3) return {14, 28};
  if (newest >= DType::u2) return {13, 25};
  if (newest >= DType::f8e8m0) return {12, 24};
  return newest >= DType::f4e2m1 ? Versions{11, 23} : Versions{10, 21};
}

// The fields of onnx.proto that are written.
namespace model {
enum : uint32_t { ir_version = 1, producer_name = 2, graph = 7, opset_import = 8 };
}
namespace opset {
enum : uint32_t { domain = 1, version = 2 };
}
namespace graph {
enum : uint32_t { node = 1, name = 2, initializer = 5, input = 11, output = 12 };
}
namespace node {
enum : uint32_t { input = 1, output = 2, name = 3, op_type = 4, attribute = 5, domain = 7 };
}
namespace attribute {
enum : uint32_t { name = 1, f = 2, i = 3, s = 4, t = 5, g = 6, floats, ints, strings, type = 20 };
}
namespace tensor {
enum : uint32_t { dims = 1, data_type = 2, string_data = 6, name = 8, raw_data = 9 };
}
namespace value {
enum : uint32_t { name = 1, type = 2 };
}
namespace type {
enum : uint32_t { tensor = 1, sequence = 4, optional = 9, element = 1, shape = 2 };
enum : uint32_t { dim = 1, dim_value = 1, dim_param = 2 };
}  // namespace type

/// Narrow elements are stored as one stream of bits, lowest first.
std::string packed(const Tensor& narrow) {
  const int bits = info(narrow.dtype()).bits;
  std::string bytes;
  uint32_t pending = 0;
  int pending_bits = 0;
  for (const uint8_t element : narrow.elements<uint8_t>()) {
    pending |= (element & ((1U << bits) - 1)) << pending_bits;
    pending_bits += bits;
    if (pending_bits < 8) continue;
    bytes.push_back(static_cast<char>(pending));
    pending >>= 8;
    pending_bits -= 8;
  }
  if (pending_bits > 0) bytes.push_back(static_cast<char>(pending));
  return bytes;
}

void write_tensor(Message message, const Tensor& value, const std::string& name) {
  for (const int64_t extent : value.shape()) message.add_int64(tensor::dims, extent);
  message.add_int32(tensor::data_type, static_cast<int32_t>(value.dtype()));
  message.add_string(tensor::name, name);
  if (value.dtype() == DType::string) {
    for (const std::string_view text : value.elements<std::string_view>()) {
      message.add_bytes(tensor::string_data, text.data(), text.size());
    }
  } else if (info(value.dtype()).bits < 8) {
    message.add_bytes(tensor::raw_data, packed(value));
  } else {
    message.add_bytes(tensor::raw_data, reinterpret_cast<const char*>(value.data()), value.bytes());
  }
}

void write_type(Message message, Port port) {
  if (std::exchange(port.is_optional, false)) {
    Message optional(message, type::optional);
    return write_type({optional, type::element}, port);
  }
  if (std::exchange(port.is_sequence, false)) {
    Message sequence(message, type::sequence);
    return write_type({sequence, type::element}, port);
  }
  Message array(message, type::tensor);
  array.add_int32(type::element, static_cast<int32_t>(port.dtype.value()));
  if (!port.shape) return;
  // protozero drops a nested message that stays empty, and these mean something when they are.
  std::string shape;
  for (const Dimension& dimension : *port.shape) {
    std::string axis;
    if (dimension.extent >= 0) {
      Message(axis).add_int64(type::dim_value, dimension.extent);
    } else if (!dimension.name.empty()) {
      Message(axis).add_string(type::dim_param, dimension.name);
    }
    Message(shape).add_message(type::dim, axis);
  }
  array.add_message(type::shape, shape);
}

void write_port(Message message, const Port& port) {
  message.add_string(value::name, port.name);
  if (port.dtype) write_type({message, value::type}, port);
}

bool fits_float(double number) {
  return static_cast<float>(number) == number || std::isnan(number);
}

/// ONNX's own attributes have 32 bits, so numbers that need more become a tensor.
Attribute storable(const Attribute& given) {
  const auto* one = std::get_if<double>(&given);
  const auto* many = std::get_if<std::vector<double>>(&given);
  if (one != nullptr && !fits_float(*one)) return Tensor::scalar(*one, DType::f64);
  if (many == nullptr || std::ranges::all_of(*many, fits_float)) return given;
  return Tensor::of({std::ssize(*many)}, *many);
}

class GraphWriter {
 public:
  GraphWriter(const Module& module, int standard_opset)
      : names_(module.symbol_names),
        taken_(names_.begin(), names_.end()),
        opsets_{{"", standard_opset}, {library::domain, library::version}} {
    for (const Port& port : module.graph.outputs) taken_.insert(port.name);
  }

  void write(Message message, const Graph& source, const std::string& name, bool is_main) {
    message.add_string(graph::name, name);
    std::unordered_set<Symbol> made_here;
    for (const Port& port : source.inputs) write_port({message, graph::input}, port);
    for (const auto& [symbol, value] : source.constants) {
      write_tensor({message, graph::initializer}, value, names_[symbol]);
    }
    for (const Node& each : source.nodes) {
      write_node({message, graph::node}, each);
      made_here.insert(each.outputs.begin(), each.outputs.end());
    }
    for (Port port : source.outputs) {
      // Each output of a subgraph must come from a node of its own there.
      if (!is_main && made_here.erase(port.symbol) == 0) port.name = unused_name(port.name);
      if (port.name != names_[port.symbol]) write_identity({message, graph::node}, port);
      write_port({message, graph::output}, port);
    }
  }

  /// The version of each domain that was written.
  const std::map<std::string_view, int>& opsets() const { return opsets_; }

 private:
  std::string unused_name(std::string name) {
    while (!taken_.insert(name).second) name += "'";
    return name;
  }

  void write_identity(Message message, const Port& port) const {
    message.add_string(node::input, names_[port.symbol]);
    message.add_string(node::output, port.name);
    message.add_string(node::op_type, "Identity");
  }

  void write_node(Message message, const Node& source) {
    for (const Symbol symbol : source.inputs) {
      message.add_string(node::input, symbol == no_symbol ? "" : names_[symbol]);
    }
    for (const Symbol symbol : source.outputs) message.add_string(node::output, names_[symbol]);
    if (!source.outputs.empty()) message.add_string(node::name, names_[source.outputs.front()]);
    message.add_string(node::op_type, std::string(source.op->name));
    const std::string_view domain =
        library::domain_of(static_cast<const library::Entry&>(*source.op));
    message.add_string(node::domain, std::string(domain));
    opsets_.emplace(domain, 1);
    for (const auto& [name, given] : source.attributes) {
      write_attribute({message, node::attribute}, name, storable(given));
    }
  }

  void write_attribute(Message message, const std::string& name, const Attribute& given) {
    // AttributeProto.AttributeType, for each alternative of `Attribute`.
    constexpr std::array<int32_t, std::variant_size_v<Attribute>> types{2, 1, 3, 4, 5, 7, 6, 8};
    message.add_string(attribute::name, name);
    message.add_enum(attribute::type, types[given.index()]);
    std::visit(
        Overloaded{
            [&](int64_t integer) { message.add_int64(attribute::i, integer); },
            [&](double number) { message.add_float(attribute::f, static_cast<float>(number)); },
            [&](const std::string& text) { message.add_string(attribute::s, text); },
            [&](const Tensor& value) { write_tensor({message, attribute::t}, value, name); },
            [&](const std::shared_ptr<const Graph>& body) {
              write({message, attribute::g}, *body, name, false);
            },
            [&](const std::vector<int64_t>& integers) {
              for (const int64_t integer : integers) message.add_int64(attribute::ints, integer);
            },
            [&](const std::vector<double>& numbers) {
              for (const double number : numbers) {
                message.add_float(attribute::floats, static_cast<float>(number));
              }
            },
            [&](const std::vector<std::string>& texts) {
              for (const std::string& text : texts) message.add_string(attribute::strings, text);
            }},
        given);
  }

  const std::vector<std::string>& names_;
  std::unordered_set<std::string> taken_;
  std::map<std::string_view, int> opsets_;
};

/// What a graph and its subgraphs hold.
struct Survey {
  void add(const Graph& source) {
    for (const auto& [symbol, value] : source.constants) {
      constant_bytes += value.bytes();
      newest_dtype = std::max(newest_dtype, value.dtype());
    }
    for (const std::vector<Port>* ports : {&source.inputs, &source.outputs}) {
      for (const Port& port : *ports)
        newest_dtype = std::max(newest_dtype, port.dtype.value_or(DType::f32));
    }
    for (const Node& each : source.nodes) {
      for (const auto& [name, given] : each.attributes) {
        if (const auto* body = std::get_if<std::shared_ptr<const Graph>>(&given)) add(**body);
      }
    }
  }

  int64_t constant_bytes = 0;
  DType newest_dtype = DType::f32;
};

void check_size(int64_t bytes) {
  if (bytes <= limits::onnx_file_bytes) return;
  fail(ErrorCode::unsupported, "the model takes {} bytes, past the limit of {} for an ONNX file",
       bytes, limits::onnx_file_bytes);
}

}  // namespace

void write_onnx(const Module& module, const std::string& path) {
  for (const Port& port : module.graph.outputs) {
    require(port.dtype && port.shape,
            "output '{}': its type or rank depends on data, so declare them to save the graph",
            port.name);
  }
  Survey survey;
  survey.add(module.graph);
  check_size(survey.constant_bytes);
  const Versions versions = versions_for(survey.newest_dtype);
  std::string bytes;
  Message message(bytes);
  message.add_int64(model::ir_version, versions.ir);
  message.add_string(model::producer_name, "foveal");
  GraphWriter writer(module, versions.opset);
  writer.write({message, model::graph}, module.graph, module.name, true);
  for (const auto& [domain, version] : writer.opsets()) {
    Message import(message, model::opset_import);
    import.add_string(opset::domain, std::string(domain));
    import.add_int64(opset::version, version);
  }
  check_size(std::ssize(bytes));
  write_atomically(path, {std::as_bytes(std::span(bytes))});
}

}  // namespace foveal
