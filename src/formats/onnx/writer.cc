#include "formats/onnx/writer.h"

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <map>
#include <protozero/pbf_writer.hpp>
#include <unordered_map>
#include <unordered_set>

#include "core/atomic_file.h"
#include "core/memory.h"
#include "formats/onnx/gradient_function.h"
#include "formats/onnx/operator_table.h"
#include "formats/onnx/operators/stored_weights.h"
#include "formats/onnx/reader_limits.h"
#include "formats/onnx/tensor_writer.h"
#include "graph/nodes.h"

namespace foveal {
namespace {

using Message = protozero::pbf_writer;

/// The earliest opset for a graph with that element type that leaves the choice open.
int opset_for(DType newest) {
  if (newest >= DType::f6e2m3) return 28;
  if (newest >= DType::u2) return 25;
  if (newest >= DType::f8e8m0) return 24;
  return newest >= DType::f4e2m1 ? 23 : 21;
}

/// The earliest that will do, which the most tools can open.
int ir_version_for(int opset) {
  constexpr std::array first_opsets{19, 21, 23, 24, 25, 28};  // Of IR versions 9 and up.
  return 8 + static_cast<int>(std::ranges::upper_bound(first_opsets, opset) - first_opsets.begin());
}

// The fields of onnx.proto that are written.
namespace model {
enum : uint32_t { ir_version = 1, producer_name = 2, graph = 7, opset_import = 8, metadata = 14 };
enum : uint32_t { key = 1, value = 2 };
}  // namespace model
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
enum : uint32_t { name = 1, f = 2, i = 3, s = 4, t = 5, g = 6, floats, ints, strings };
enum : uint32_t { tp = 14, type = 20 };
}  // namespace attribute
namespace value {
enum : uint32_t { name = 1, type = 2 };
}
namespace type {
enum : uint32_t { tensor = 1, sequence = 4, optional = 9, element = 1, shape = 2 };
enum : uint32_t { dim = 1, dim_value = 1, dim_param = 2 };
}  // namespace type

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

/// Gives out each name once.
class UniqueNames {
 public:
  std::string take(std::string_view wanted) {
    std::string name(wanted);
    while (!taken_.insert(name).second) name = fmt::format("{}_{}", wanted, ++clashes_);
    return name;
  }

 private:
  std::unordered_set<std::string> taken_;
  int64_t clashes_ = 0;
};

class GraphWriter {
 public:
  /// Inlining and rewriting may repeat a name. The model's ports keep theirs, then its other
  /// tensors, and those of subgraphs give way.
  GraphWriter(const Module& module, onnx::TensorWriter& tensors)
      : given_names_(module.symbol_names), names_(given_names_.size()), tensors_(tensors) {
    for (const Port& port : module.graph.inputs) name_of(port.symbol);
    for (const Port& port : module.graph.outputs) {
      if (port.name == given_names_[port.symbol]) {
        name_of(port.symbol);
      } else {
        tensor_names_.take(port.name);
      }
    }
    for (const auto& [symbol, value] : module.graph.constants) name_of(symbol);
    for (const Node& each : module.graph.nodes) {
      for (const Symbol symbol : each.outputs) name_of(symbol);
    }
  }

  void write(Message message, const Graph& source, const std::string& name, bool is_main) {
    message.add_string(graph::name, name);
    std::unordered_set<Symbol> made_here;
    for (Port port : source.inputs) {
      port.name = name_of(port.symbol);
      write_port({message, graph::input}, port);
    }
    write_initializers(message, source);
    for (const Node& each : source.nodes) {
      if (onnx::nibbles_dtype(each)) continue;
      // An inlined call passes on each result of its function, even one that nobody asked for.
      if (std::ranges::count(each.outputs, no_symbol) == std::ssize(each.outputs)) continue;
      write_node({message, graph::node}, each);
      made_here.insert(each.outputs.begin(), each.outputs.end());
    }
    for (Port port : source.outputs) {
      // Each output of a subgraph must come from a node of its own there.
      if (!is_main) {
        const bool is_own = made_here.erase(port.symbol) > 0;
        port.name = is_own ? name_of(port.symbol) : tensor_names_.take(port.name);
      }
      if (port.name != name_of(port.symbol)) write_identity({message, graph::node}, port);
      write_port({message, graph::output}, port);
    }
  }

  /// The version of each domain that was written; 0 where no node has one.
  const std::map<std::string_view, int>& opsets() const { return opsets_; }

 private:
  std::string name_of(Symbol symbol) {
    if (symbol == no_symbol) return {};
    if (names_[symbol].empty()) names_[symbol] = tensor_names_.take(given_names_[symbol]);
    return names_[symbol];
  }

  void write_initializers(Message& message, const Graph& source) {
    std::unordered_map<Symbol, const Node*> unpackers;
    for (const Node& each : source.nodes) {
      if (onnx::nibbles_dtype(each)) unpackers[each.inputs.front()] = &each;
    }
    for (const auto& [symbol, value] : source.constants) {
      if (const auto found = unpackers.find(symbol); found != unpackers.end()) {
        const Type type{*onnx::nibbles_dtype(*found->second),
                        value.shape().with(-1, 2 * value.shape().back())};
        tensors_.write_packed({message, graph::initializer}, type, value,
                              name_of(found->second->outputs.front()));
      } else {
        tensors_.write({message, graph::initializer}, value, name_of(symbol));
      }
    }
  }

  void write_identity(Message message, const Port& port) {
    message.add_string(node::input, name_of(port.symbol));
    message.add_string(node::output, port.name);
    message.add_string(node::op_type, "Identity");
  }

  void note_opset(std::string_view domain, const Node& source) {
    int& version = opsets_[domain];
    if (version == 0) version = source.version;
    if (source.version == 0 || source.version == version) return;
    fail(ErrorCode::unsupported, "{}: cannot save opset {} of a function beside opset {}",
         source.label, source.version, version);
  }

  void write_node(Message message, const Node& source) {
    for (const Symbol symbol : source.inputs) message.add_string(node::input, name_of(symbol));
    for (const Symbol symbol : source.outputs) message.add_string(node::output, name_of(symbol));
    message.add_string(node::name, node_names_.take(node_name(source)));
    message.add_string(node::op_type, std::string(source.op->name));
    const std::string_view domain = onnx::domain_of(source);
    if (!domain.empty()) message.add_string(node::domain, std::string(domain));
    note_opset(domain, source);
    for (const auto& [name, given] : source.attributes) {
      if (onnx::is_gradient(source) && name == onnx::gradient_function) continue;
      if (domain.empty() && source.op->name == "Optional") {
        write_type_attribute({message, node::attribute}, name, given);
      } else {
        write_attribute({message, node::attribute}, name, storable(given));
      }
    }
  }

  /// The reader keeps a TypeProto as its bytes.
  static void write_type_attribute(Message message, const std::string& name,
                                   const Attribute& given) {
    constexpr int32_t type_proto = 13;
    require(std::holds_alternative<std::string>(given), "attribute '{}': expected a type", name);
    message.add_string(attribute::name, name);
    message.add_enum(attribute::type, type_proto);
    message.add_message(attribute::tp, std::get<std::string>(given));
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
            [&](const Tensor& value) { tensors_.write({message, attribute::t}, value, name); },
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

  const std::vector<std::string>& given_names_;
  std::vector<std::string> names_;
  UniqueNames tensor_names_, node_names_;
  onnx::TensorWriter& tensors_;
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
        if (const auto* value = std::get_if<Tensor>(&given)) constant_bytes += value->bytes();
      }
    }
  }

  int64_t constant_bytes = 0;
  DType newest_dtype = DType::f32;
};

/// A model's message, and the tensors that it leaves to an external file.
struct Encoded {
  std::string message;
  onnx::TensorWriter tensors;
};

Encoded encode_model(const Module& module, const std::string& data_path, int64_t inline_bytes) {
  Survey survey;
  survey.add(module.graph);
  onnx::TensorWriter tensors(survey.constant_bytes > inline_bytes ? data_path : "");
  GraphWriter writer(module, tensors);
  std::string bytes;
  Message message(bytes);
  message.add_string(model::producer_name, "foveal");
  const std::string name = std::filesystem::path(module.name).stem();
  writer.write({message, model::graph}, module.graph, name.empty() ? "model" : name, true);

  std::map<std::string_view, int> opsets = writer.opsets();
  if (opsets[""] == 0) opsets[""] = opset_for(survey.newest_dtype);
  for (const auto& [domain, version] : opsets) {
    Message import(message, model::opset_import);
    import.add_string(opset::domain, std::string(domain));
    import.add_int64(opset::version,
                     version > 0 ? version : onnx::newest_version(domain).value_or(1));
  }
  for (const auto& [key, text] : module.metadata) {
    Message entry(message, model::metadata);
    entry.add_string(model::key, key);
    entry.add_string(model::value, text);
  }

  // Readers know a model by its first field.
  std::string head;
  const int needed = survey.newest_dtype > DType::bf16 ? opset_for(survey.newest_dtype) : 0;
  Message(head).add_int64(model::ir_version, ir_version_for(std::max(opsets[""], needed)));
  if (std::ssize(head) + std::ssize(bytes) > limits::onnx_file_bytes) {
    fail(ErrorCode::unsupported, "the model takes {} bytes, past the limit of {} for an ONNX file",
         bytes.size(), limits::onnx_file_bytes);
  }
  bytes.insert(0, head);
  return {std::move(bytes), std::move(tensors)};
}

}  // namespace

int64_t write_onnx(const Module& module, const std::string& path, int64_t inline_bytes) {
  const std::string data_path = path + ".data";
  const auto [message, tensors] = encode_model(module, data_path, inline_bytes);
  Drafts drafts;
  if (tensors.external_bytes() > 0) drafts.add(data_path, tensors.external_parts());
  drafts.add(path, {std::as_bytes(std::span(message))});
  drafts.publish();
  return std::ssize(message) + tensors.external_bytes();
}

ModelSource write_onnx_in_memory(const Module& module, int64_t inline_bytes) {
  const std::string data_name = "weights";
  auto [message, tensors] = encode_model(module, data_name, inline_bytes);
  const auto held = std::make_shared<const std::string>(std::move(message));
  ModelSource source{{std::as_bytes(std::span(*held)), held}};
  if (const int64_t size = tensors.external_bytes(); size > 0) {
    const std::shared_ptr<std::byte> data = allocate(size);
    std::byte* end = data.get();
    for (const auto part : tensors.external_parts()) end = std::ranges::copy(part, end).out;
    source.external[data_name] = {{data.get(), end}, data};
  }
  return source;
}

}  // namespace foveal
