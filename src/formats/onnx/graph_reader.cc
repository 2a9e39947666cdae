#include "formats/onnx/graph_reader.h"

#include <algorithm>
#include <climits>
#include <map>
#include <memory_resource>
#include <numeric>
#include <set>
#include <tuple>
#include <unordered_map>

#include "core/limits.h"
#include "core/scope_exit.h"
#include "formats/onnx/gradient_function.h"
#include "formats/onnx/node_order.h"
#include "formats/onnx/operator_table.h"
#include "formats/onnx/operators/adapter.h"
#include "formats/onnx/operators/stored_weights.h"
#include "formats/onnx/reader_limits.h"
#include "graph/captures.h"
#include "graph/nodes.h"
#include "ir/instruction.h"

namespace foveal::onnx {
namespace {

struct Scope;

/// An attribute, and the scope in which a graph that it holds looks up names.
struct Argument {
  Bytes attribute;
  const Scope* scope;
};

/// The main graph, or one call of a function: what its nodes and subgraphs share.
struct Body {
  const Opsets* opsets;
  std::string path;  ///< Starts the names of its nodes and values.
  std::map<std::string_view, Argument> arguments;
};

struct Scope {
  Scope(const Body& body, const Scope* parent) : body(&body), parent(parent) {}

  Symbol find(std::string_view name) const {
    if (name.empty()) return no_symbol;
    for (const Scope* scope = this; scope != nullptr; scope = scope->parent) {
      if (const auto found = scope->symbols.find(name); found != scope->symbols.end()) {
        return found->second;
      }
    }
    fail("'{}' is not an input, an initializer or the output of a node", name);
  }

  const Body* body;
  const Scope* parent;
  std::pmr::monotonic_buffer_resource memory;
  std::pmr::unordered_map<std::string_view, Symbol> symbols{&memory};
};

/// Opset 1 hints at memory reuse with one attribute, and tools keep notes under two underscores.
bool is_hint(std::string_view attribute) {
  return attribute == "consumed_inputs" || attribute.starts_with("__");
}

void require_node_count(int64_t count) {
  require(count <= limits::nodes, "the model has more than the limit of {} nodes", limits::nodes);
}

std::string qualified_name(const NodeProto& node) {
  return fmt::format("{}{}{}", node.domain, node.domain.empty() ? "" : ".", node.op_type);
}

/// A node without a name goes by that of its first output.
std::string_view name_of(const NodeProto& node) {
  return node.name.empty() && !node.outputs.empty() ? node.outputs.front() : node.name;
}

std::string label_of(const NodeProto& node, const Scope& scope) {
  return node_label(std::string(scope.body->path).append(name_of(node)), node.op_type);
}

/// Restates a large tensor of 4-bit integers as its bytes, and gives the type that it had.
std::optional<DType> read_as_bytes(TensorProto& tensor) {
  constexpr double least_elements = 1024;
  const std::optional<DType> dtype = dtype_from_number(tensor.data_type);
  if ((dtype != DType::i4 && dtype != DType::u4) || tensor.dims.empty() ||
      tensor.dims.back() % 2 != 0 ||
      std::reduce(tensor.dims.begin(), tensor.dims.end(), 1.0, std::multiplies<double>()) <
          least_elements)
    return {};
  tensor.data_type = static_cast<int64_t>(DType::u8);
  tensor.dims.back() /= 2;
  return dtype;
}

class GraphReader {
 public:
  GraphReader(const ModelProto& model, TensorReader& tensors, Module& module)
      : model_(model), tensors_(tensors), names_(module.symbol_names) {
    for (const Bytes bytes : model.functions) {
      Function function{FunctionProto::parse(bytes), std::ssize(bytes)};
      const FunctionProto& proto = function.proto;
      const FunctionKey key{proto.domain, proto.name, proto.overload};
      functions_.insert_or_assign(key, std::move(function));
    }
  }

  Graph read_main() {
    const Body body{&model_.opsets};
    Graph graph = read(*model_.graph, body, nullptr);
    refuse_all(unsupported_);
    return graph;
  }

 private:
  using FunctionKey = std::tuple<std::string_view, std::string_view, std::string_view>;
  struct Function {
    FunctionProto proto;
    int64_t bytes;
    std::optional<int64_t> inlined_nodes;
  };

  Function* function_called_by(const NodeProto& node) {
    const auto found = functions_.find({node.domain, node.op_type, node.overload});
    return found != functions_.end() ? &found->second : nullptr;
  }

  /// Refuses runaway calls before any memory goes to them. Subgraphs are counted as they are read.
  int64_t count_inlined_nodes(Function& function, int depth) {
    if (function.inlined_nodes) return *function.inlined_nodes;
    require(depth <= limits::nesting, "function '{}' is recursive, or nests past the limit of {}",
            function.proto.name, limits::nesting);
    int64_t count = 0;
    NodeProto node;
    for (const Bytes bytes : function.proto.nodes) {
      node.parse(bytes);
      Function* callee = function_called_by(node);
      count += 1 + (callee != nullptr ? count_inlined_nodes(*callee, depth + 1) : 0);
      require_node_count(count);
    }
    return function.inlined_nodes.emplace(count);
  }

  Symbol next_symbol() const { return static_cast<Symbol>(names_.size()); }

  Symbol new_symbol(const Scope& scope, std::string_view name) {
    names_.emplace_back(scope.body->path).append(name);
    return next_symbol() - 1;
  }

  Symbol declare(Scope& scope, std::string_view name) {
    require(scope.symbols.try_emplace(name, next_symbol()).second, "'{}' is defined twice", name);
    return new_symbol(scope, name);
  }

  void count_inlined(int64_t bytes) {
    inlined_bytes_ += bytes;
    require(inlined_bytes_ <= limits::inlined_bytes, "functions expand past the limit of {} bytes",
            limits::inlined_bytes);
  }

  Graph read(Bytes bytes, const Body& body, const Scope* parent) {
    const GraphProto proto = GraphProto::parse(bytes);
    const Symbol first = next_symbol();
    Scope scope(body, parent);
    scope.symbols.reserve(proto.nodes.size() + proto.initializers.size() + proto.inputs.size());
    Graph graph;
    graph.constants.reserve(proto.initializers.size());
    graph.nodes.reserve(std::min<size_t>(proto.nodes.size(), limits::nodes));

    // Some exporters repeat an initializer; the last one counts.
    const auto add_constant = [&](std::string_view name, Tensor tensor) {
      const Symbol symbol = scope.symbols[name] = new_symbol(scope, name);
      graph.constants.emplace_back(symbol, std::move(tensor));
    };
    for (const Bytes initializer : proto.initializers) {
      TensorProto tensor = TensorProto::parse(initializer);
      const std::optional<DType> nibbles = read_as_bytes(tensor);
      add_constant(tensor.name, tensors_.read(tensor));
      if (!nibbles) continue;
      const Symbol packed = next_symbol() - 1;
      names_.back() += "_packed";
      const Symbol elements = scope.symbols[tensor.name] = new_symbol(scope, tensor.name);
      graph.nodes.push_back(nibbles_node(packed, elements, *nibbles, tensor.name));
    }
    for (const Bytes initializer : proto.sparse_initializers) {
      const SparseTensorProto tensor = SparseTensorProto::parse(initializer);
      add_constant(TensorProto::parse(tensor.values).name, tensors_.read(tensor));
    }
    const Symbol first_input = next_symbol();
    for (const Bytes input : proto.inputs) {
      ValueInfoProto value = ValueInfoProto::parse(input);
      const auto known = scope.symbols.find(value.name);
      if (known != scope.symbols.end() && known->second < first_input) continue;
      if (!value.is_supported)
        unsupported_.insert(fmt::format("the type of input '{}'", value.name));
      value.port.symbol = declare(scope, value.name);
      graph.inputs.push_back(std::move(value.port));
    }
    read_nodes(proto.nodes, scope, graph);
    for (const Bytes output : proto.outputs) {
      ValueInfoProto value = ValueInfoProto::parse(output);
      value.port.symbol = scope.find(value.name);
      require(value.port.symbol != no_symbol, "an output of the graph has no name");
      graph.outputs.push_back(std::move(value.port));
    }
    sort_nodes(graph.nodes, first, next_symbol());
    for (size_t index = 0; index < graph.nodes.size(); ++index) {
      if (!is_gradient(graph.nodes[index])) continue;
      node_count_ += static_cast<int64_t>(index);
      require_node_count(node_count_);
      add_gradient_function(graph.nodes[index], std::span(graph.nodes).first(index), first,
                            [this](Symbol beside) {
                              names_.push_back(fmt::format("{}:mask", names_[beside]));
                              return next_symbol() - 1;
                            });
    }
    return graph;
  }

  void read_nodes(std::span<const Bytes> nodes, Scope& scope, Graph& graph) {
    require(depth_ <= limits::nesting,
            "subgraphs and function calls nest deeper than the limit of {}", limits::nesting);
    ++depth_;
    const ScopeExit leave([this] { --depth_; });
    node_count_ += std::ssize(nodes);
    require_node_count(node_count_);

    // Every output is declared first, because a node may come before those that it reads.
    NodeProto proto;
    Symbol next_output = next_symbol();
    for (const Bytes bytes : nodes) {
      proto.parse(bytes);
      for (const std::string_view name : proto.outputs) {
        if (!name.empty()) declare(scope, name);
      }
    }
    for (const Bytes bytes : nodes) {
      proto.parse(bytes);
      try {
        Node node;
        node.inputs.reserve(proto.inputs.size());
        for (const std::string_view name : proto.inputs) node.inputs.push_back(scope.find(name));
        for (const std::string_view name : proto.outputs) {
          node.outputs.push_back(name.empty() ? no_symbol : next_output++);
        }
        add_node(proto, std::move(node), scope, graph);
      } catch (const Error& error) {
        // The labels of all the calls and subgraphs around a deep node would bury the cause.
        constexpr int most_labels = 3;
        if (++labels_added_ > most_labels) throw;
        throw error.within(label_of(proto, scope));
      }
    }
  }

  void add_node(const NodeProto& proto, Node node, const Scope& scope, Graph& graph) {
    if (Function* function = function_called_by(proto)) {
      require_node_count(node_count_ + count_inlined_nodes(*function, depth_));
      inline_call(*function, proto, node, scope, graph);
      return;
    }
    const bool is_constant = proto.domain.empty() && proto.op_type == "Constant";
    if (!is_constant) choose_operator(proto, *scope.body, node);
    node.attributes.reserve(proto.attributes.size());
    for (const Bytes bytes : proto.attributes) add_attribute(bytes, proto, scope, node);
    if (is_constant) {
      require(node.attributes.size() == 1 && node.outputs.size() == 1 &&
                  node.outputs.front() != no_symbol,
              "expected one value and one output");
      graph.constants.emplace_back(node.outputs.front(), as_tensor(node.attributes.front().second));
      return;
    }
    if (is_gradient(node))
      capture_named_tensors(node, [&](std::string_view name) { return scope.find(name); });
    node.label = label_of(proto, scope);
    graph.nodes.push_back(std::move(node));
  }

  void choose_operator(const NodeProto& proto, const Body& body, Node& node) {
    node.op = find_operator(proto.domain, proto.op_type);
    if (node.op == nullptr) {
      unsupported_.insert("operator " + qualified_name(proto));
      return;
    }
    const std::string_view domain = proto.domain.empty() ? "ai.onnx" : proto.domain;
    const int64_t version = version_of(proto.domain, body);
    require(version > 0, "the model imports no opset of {}; the file may be cut off", domain);
    const int newest =
        newest_version(proto.domain).value_or(INT_MAX);  // A user's domain has no newest.
    if (version > newest) {
      unsupported_.insert(
          fmt::format("opset {} of {} (the newest is {})", version, domain, newest));
    }
    node.version = static_cast<int>(version);
  }

  int64_t version_of(std::string_view domain, const Body& body) const {
    for (const Opsets* opsets : {body.opsets, &model_.opsets}) {
      int64_t highest = 0;
      for (const auto& [name, version] : *opsets) {
        if (name == domain) highest = std::max(highest, version);
      }
      if (highest > 0) return highest;
    }
    constexpr int first_with_opsets = 3;
    return model_.ir_version < first_with_opsets ? 1 : 0;
  }

  void add_attribute(Bytes bytes, const NodeProto& proto, const Scope& scope, Node& node) {
    AttributeProto attribute = AttributeProto::parse(bytes);
    const std::string_view name = attribute.name;
    if (is_hint(name)) return;
    const Scope* home = &scope;
    if (!attribute.reference.empty()) {
      const auto argument = scope.body->arguments.find(attribute.reference);
      if (argument == scope.body->arguments.end()) return;
      count_inlined(std::ssize(argument->second.attribute));
      attribute = AttributeProto::parse(argument->second.attribute);
      home = argument->second.scope;
    }
    if (node.op != nullptr && (!has_word(node.op->attributes, name) ||
                               attribute.kind == AttributeProto::Kind::unsupported)) {
      unsupported_.insert(fmt::format("attribute '{}' of {}", name, qualified_name(proto)));
    }
    node.attributes.emplace_back(name, value_of(std::move(attribute), *home, node));
  }

  Attribute value_of(AttributeProto attribute, const Scope& scope, Node& node) {
    using enum AttributeProto::Kind;
    switch (attribute.kind) {
      case tensor: return tensors_.read(TensorProto::parse(attribute.message));
      case sparse_tensor: return tensors_.read(SparseTensorProto::parse(attribute.message));
      case graph: {
        const Symbol first = next_symbol();
        auto subgraph = std::make_shared<const Graph>(read(attribute.message, *scope.body, &scope));
        add_captures(*subgraph, first, node.captures);
        return subgraph;
      }
      default: return std::move(attribute.plain);
    }
  }

  void inline_call(const Function& function, const NodeProto& proto, const Node& call,
                   const Scope& caller, Graph& graph) {
    const FunctionProto& callee = function.proto;
    require(
        call.inputs.size() <= callee.inputs.size() && call.outputs.size() <= callee.outputs.size(),
        "expected at most {} inputs and {} outputs, got {} and {}", callee.inputs.size(),
        callee.outputs.size(), call.inputs.size(), call.outputs.size());
    Body body{&callee.opsets, fmt::format("{}{}/", caller.body->path, name_of(proto))};
    count_inlined(function.bytes + std::ssize(body.path) * std::ssize(callee.nodes));

    Scope scope(body, nullptr);
    for (size_t i = 0; i < callee.inputs.size(); ++i) {
      scope.symbols[callee.inputs[i]] = i < call.inputs.size() ? call.inputs[i] : no_symbol;
    }
    for (const Bytes bytes : callee.default_attributes) {
      body.arguments[AttributeProto::parse(bytes).name] = {bytes, &scope};
    }
    for (const Bytes bytes : proto.attributes) {
      const AttributeProto attribute = AttributeProto::parse(bytes);
      if (attribute.reference.empty()) {
        body.arguments[attribute.name] = {bytes, &caller};
      } else if (caller.body->arguments.contains(attribute.reference)) {
        body.arguments[attribute.name] = caller.body->arguments.at(attribute.reference);
      }
    }
    read_nodes(callee.nodes, scope, graph);
    for (size_t i = 0; i < call.outputs.size(); ++i) {
      graph.nodes.push_back({.label = label_of(proto, caller),
                             .op = find_operator("", "Identity"),
                             .inputs = {scope.find(callee.outputs[i])},
                             .outputs = {call.outputs[i]}});
    }
  }

  const ModelProto& model_;
  TensorReader& tensors_;
  std::vector<std::string>& names_;
  std::map<FunctionKey, Function> functions_;
  std::set<std::string> unsupported_;
  int depth_ = 0;
  int labels_added_ = 0;
  int64_t node_count_ = 0;
  int64_t inlined_bytes_ = 0;
};

}  // namespace

void read_graph(const ModelProto& model, TensorReader& tensors, Module& module) {
  module.graph = GraphReader(model, tensors, module).read_main();
}

}  // namespace foveal::onnx
