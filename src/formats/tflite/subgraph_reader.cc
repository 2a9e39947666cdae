#include "formats/tflite/subgraph_reader.h"

#include <algorithm>
#include <unordered_set>

#include "core/limits.h"
#include "formats/reading.h"
#include "formats/tflite/fields.h"
#include "formats/tflite/operator_table.h"
#include "formats/tflite/options.h"
#include "formats/tflite/tensors.h"
#include "graph/nodes.h"

namespace foveal::tflite {
namespace {

template <class List>
auto& entry_of(List& list, int64_t index, std::string_view kind) {
  require(index >= 0 && index < std::ssize(list), "there is no {} {} among {}", kind, index,
          list.size());
  return list[index];
}

/// Runs `read`, and adds `place` to its errors.
template <class Read>
auto at_place(std::string_view place, const Read& read) {
  try {
    return read();
  } catch (const Error& error) {
    throw error.within(place);
  }
}

class SubgraphReader {
 public:
  SubgraphReader(FlatFile& file, const Table& model, std::shared_ptr<const void> owner,
                 Module& module)
      : constants_(file, model, std::move(owner)), names_(module.symbol_names) {
    for (const Table& table : model.tables(field::model::subgraphs)) subgraphs_.push_back({table});
    for (const Table& table : model.tables(field::model::operator_codes)) {
      codes_.push_back(operator_coded(table));
    }
  }

  Graph read_main() {
    Graph graph = read(entry_of(subgraphs_, 0, "subgraph"));
    refuse_all(unsupported_);
    return graph;
  }

 private:
  struct Subgraph {
    Table table;
    bool is_begun = false;
    int64_t nodes = 0;  ///< With those of the subgraphs that it calls, for each call.
    std::shared_ptr<const Graph> graph;
  };

  struct Slot {
    Table table;
    std::string name;  ///< Empty until the tensor is first used.
    Encoding encoding;
    bool is_supported = true;
    Symbol symbol = no_symbol;
  };

  struct Scope {
    Subgraph& subgraph;
    std::vector<Slot> slots;
    Graph graph;
  };

  Graph read(Subgraph& subgraph) {
    require(!std::exchange(subgraph.is_begun, true), "a subgraph calls itself");
    require(++depth_ <= limits::nesting, "subgraphs nest deeper than the limit of {}",
            limits::nesting);
    const Table& table = subgraph.table;
    Scope scope{subgraph};
    for (const Table& tensor : table.tables(field::subgraph::tensors)) {
      scope.slots.push_back({tensor});
    }
    for (const int32_t index : table.numbers<int32_t>(field::subgraph::inputs)) {
      scope.graph.inputs.push_back(port_of(define(slot_at(scope, index))));
    }
    for (const Table& operation : table.tables(field::subgraph::operators)) {
      count_nodes(subgraph, 1);
      read_node(operation, scope);
    }
    for (const int32_t index : table.numbers<int32_t>(field::subgraph::outputs)) {
      const Slot& slot = resolve(slot_at(scope, index), scope.graph);
      require(slot.symbol != no_symbol || !unsupported_.empty(), "output '{}' is a variable",
              slot.name);
      Port& port = scope.graph.outputs.emplace_back(port_of(slot));
      // Converters leave the shapes out that they do not know.
      if (port.shape && port.shape->empty() && !slot.table.has(field::tensor::has_rank)) {
        port.shape.reset();
      }
    }
    --depth_;
    return std::move(scope.graph);
  }

  static void count_nodes(Subgraph& subgraph, int64_t count) {
    subgraph.nodes += count;
    require(subgraph.nodes <= limits::nodes, "the model has more than the limit of {} nodes",
            limits::nodes);
  }

  void read_node(const Table& operation, Scope& scope) {
    const CodedOperator& code =
        entry_of(codes_, operation.scalar<uint32_t>(field::operation::code_index), "operator code");
    if (code.op == nullptr) unsupported_.insert(code.description);
    const auto outputs = operation.numbers<int32_t>(field::operation::outputs);
    Node node{.op = code.op};
    for (const int32_t index : operation.numbers<int32_t>(field::operation::inputs)) {
      const Slot* slot = index == -1 ? nullptr : &resolve(slot_at(scope, index), scope.graph);
      if (slot != nullptr) attach_input_encoding(node, node.inputs.size(), slot->encoding);
      node.inputs.push_back(slot != nullptr ? slot->symbol : no_symbol);
    }
    for (const int32_t index : outputs) {
      const Slot& slot = define(slot_at(scope, index));
      attach_output_encoding(node, node.outputs.size(), slot.encoding);
      node.outputs.push_back(slot.symbol);
    }
    if (code.op == nullptr || outputs.empty()) return;

    node.label = node_label(names_[node.outputs.front()], code.op->name);
    at_place(node.label, [&] { read_options(operation, code.is_custom, scope.subgraph, node); });
    sort_attributes(node);
    scope.graph.nodes.push_back(std::move(node));
  }

  void read_options(const Table& operation, bool is_custom, Subgraph& caller, Node& node) {
    if (is_custom) {
      read_custom_options(operation.numbers<uint8_t>(field::operation::custom_options), node);
      return;
    }
    const auto called = [&](int64_t index) {
      Subgraph& callee = entry_of(subgraphs_, index, "subgraph");
      if (!callee.graph) callee.graph = std::make_shared<const Graph>(read(callee));
      count_nodes(caller, callee.nodes);
      return callee.graph;
    };
    const int field = operation.has(field::operation::options) ? field::operation::options
                                                               : field::operation::newer_options;
    read_builtin_options(operation.table(field), called, node);
  }

  Slot& slot_at(Scope& scope, int32_t index) {
    Slot& slot = entry_of(scope.slots, index, "tensor");
    if (!slot.name.empty()) return slot;
    slot.name = unique_name(slot.table.text(field::tensor::name), index);
    at_place(fmt::format("tensor '{}'", slot.name), [&] {
      const std::string lacking = unsupported_part(slot.table);
      slot.is_supported = lacking.empty();
      if (slot.is_supported) {
        slot.encoding = encoding_of(slot.table);
      } else {
        unsupported_.insert(lacking);
      }
    });
    return slot;
  }

  /// Names in a file may repeat, and files for small devices often have none.
  std::string unique_name(std::string_view given, int32_t index) {
    std::string name = given.empty() ? fmt::format("tensor_{}", index) : std::string(given);
    while (!taken_.insert(name).second) name += fmt::format("_{}", taken_.size());
    return name;
  }

  Slot& define(Slot& slot) {
    require(slot.symbol == no_symbol, "tensor '{}' is given a value twice", slot.name);
    slot.symbol = static_cast<Symbol>(names_.size());
    names_.push_back(slot.name);
    return slot;
  }

  /// Makes a tensor that nothing has computed a constant. A variable, which is the state of a
  /// recurrent layer, is left out, so that every run starts afresh.
  Slot& resolve(Slot& slot, Graph& graph) {
    if (slot.symbol != no_symbol || !slot.is_supported) return slot;
    if (slot.table.scalar<uint8_t>(field::tensor::is_variable) != 0) return slot;
    Tensor tensor = at_place(fmt::format("tensor '{}'", slot.name),
                             [&] { return constants_.read(slot.table); });
    require(tensor.has_data(), "tensor '{}' is read before it has a value", slot.name);
    graph.constants.emplace_back(define(slot).symbol, std::move(tensor));
    return slot;
  }

  static Port port_of(const Slot& slot) {
    const Encoding& encoding = slot.encoding;
    Port port{slot.symbol, slot.name, encoding.dtype, dimensions_of(slot.table)};
    if (encoding.is_quantized() && encoding.scales.size() == 1) {
      port.scale = encoding.scale();
      port.zero_point = encoding.zero();
    }
    return port;
  }

  ConstantReader constants_;
  std::vector<std::string>& names_;
  std::vector<Subgraph> subgraphs_;
  std::vector<CodedOperator> codes_;
  std::unordered_set<std::string> taken_;
  std::set<std::string> unsupported_;
  int depth_ = 0;
};

}  // namespace

void read_subgraphs(FlatFile& file, std::shared_ptr<const void> owner, Module& module) {
  constexpr uint32_t schema_version = 3;
  const Table model = file.root();
  const auto version = model.scalar<uint32_t>(field::model::version);
  if (version != schema_version) {
    fail(ErrorCode::unsupported, "expected version {} of TFLite's schema, got {}", schema_version,
         version);
  }
  module.graph = SubgraphReader(file, model, std::move(owner), module).read_main();
  const std::string_view description = model.text(field::model::description);
  if (!description.empty()) module.metadata.emplace_back("description", description);
}

}  // namespace foveal::tflite
