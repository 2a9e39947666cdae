#include "foveal/builder.h"

#include "api/boundary.h"
#include "api/operands.h"
#include "builder/standard_form.h"
#include "formats/onnx/writer.h"
#include "runtime/support.h"

using namespace foveal;
using namespace foveal::api;

namespace {

GraphBuilder& graph_in(const foveal_builder* builder) {
  return *not_null(builder, "builder")->graph;
}

/// Makes one step of adding a symbol and handing it over.
template <class Add>
foveal_status give_symbol(foveal_builder* builder, foveal_value** symbol, const Add& add) {
  return give(symbol, [&] {
    GraphBuilder& graph = graph_in(builder);
    std::unique_ptr<foveal_value> value;
    graph.atomically([&] { value = new_symbol(graph.port_of(add(graph)), builder->graph); });
    return value.release();
  });
}

Symbol add_constant(GraphBuilder& graph, const foveal_operand& operand, const std::string& name) {
  const GraphBuilder::Input given = as_constant(argument_of(operand));
  if (const auto* number = std::get_if<Number>(&given)) {
    return graph.constant(scalar_of(*number, NumberTypes(nullptr).of(0, *number)), name);
  }
  require(std::holds_alternative<Tensor>(given), "a constant needs a tensor");
  return graph.constant(std::get<Tensor>(given), name);
}

std::vector<Dimension> dimensions_of(const char* port, const Shape& shape,
                                     const char* const* names) {
  std::vector<Dimension> dimensions;
  for (const int64_t extent : shape) {
    require(extent >= -1, "the shape of '{}': expected an extent or -1, got {}", port, extent);
    const bool has_name = extent < 0 && names != nullptr;
    dimensions.push_back({extent, has_name ? text_or(names[dimensions.size()]) : ""});
  }
  return dimensions;
}

std::span<const Node> nodes_of(const foveal_builder* builder) {
  if (builder == nullptr || !builder->graph->is_finished()) return {};
  return builder->graph->module().graph.nodes;
}

}  // namespace

foveal_status foveal_builder_create(foveal_builder** builder) {
  return give(builder, [] {
    return new foveal_builder{std::make_shared<GraphBuilder>("graph", Probes::Shapes::open)};
  });
}

void foveal_builder_release(foveal_builder* builder) { delete builder; }

foveal_status foveal_builder_input(foveal_builder* builder, const char* name, foveal_dtype dtype,
                                   const int64_t* shape, size_t rank,
                                   const foveal_input_options* options, foveal_value** symbol) {
  return give_symbol(builder, symbol, [&](GraphBuilder& graph) {
    const foveal_input_options given = read_options(options);
    const Port port{no_symbol, not_null(name, "name"), checked_dtype(dtype),
                    dimensions_of(name, shape_of(shape, rank), given.extent_names)};
    if (given.example == nullptr) return graph.input(port, std::nullopt);
    return graph.input(port, shape_of(given.example, rank));
  });
}

foveal_status foveal_builder_constant(foveal_builder* builder, const foveal_operand* tensor,
                                      const foveal_constant_options* options,
                                      foveal_value** symbol) {
  return give_symbol(builder, symbol, [&](GraphBuilder& graph) {
    const foveal_constant_options given = read_options(options);
    const std::string name = text_or(given.name);
    if (given.scale.kind == FOVEAL_OPERAND_NONE) {
      require(given.zero_point.kind == FOVEAL_OPERAND_NONE, "a zero point needs a scale");
      return add_constant(graph, *not_null(tensor, "tensor"), name);
    }
    const std::array operands{*not_null(tensor, "tensor"), given.scale, given.zero_point};
    const Setting axis{"axis", given.axis};
    const Operation dequantize(*not_null(library::find("dequantize"), "dequantize"));
    return graph.add(dequantize, inputs_in(graph, operands), {&axis, 1}, name).front();
  });
}

foveal_status foveal_builder_output(foveal_builder* builder, const char* name,
                                    const foveal_value* symbol,
                                    const foveal_output_options* options) {
  return guarded([&] {
    GraphBuilder& graph = graph_in(builder);
    const foveal_output_options given = read_options(options);
    Port port{symbol_in(graph, symbol), not_null(name, "name")};
    if (given.dtype != FOVEAL_UNKNOWN_DTYPE) {
      port.dtype = checked_dtype(given.dtype);
      port.shape = dimensions_of(name, shape_of(given.shape, given.rank), given.extent_names);
    }
    graph.output(port);
  });
}

foveal_status foveal_builder_finish(foveal_builder* builder) {
  return guarded([&] { graph_in(builder).finish(); });
}

foveal_status foveal_builder_compile(const foveal_builder* builder,
                                     const foveal_load_options* options, foveal_model** model) {
  return give(model, [&] {
    return new_model(read_options(options),
                     [&](ModelSource&) { return graph_in(builder).module(); });
  });
}

foveal_status foveal_builder_save(const foveal_builder* builder, const char* path) {
  return guarded([&] {
    const Module& module = graph_in(builder).module();
    for (const Port& port : module.graph.outputs) {
      require(port.dtype && port.shape,
              "output '{}': its type or rank depends on data, so declare them to save the graph",
              port.name);
    }
    write_onnx(in_standard_form(graph_in(builder)), not_null(path, "path"));
  });
}

size_t foveal_builder_node_count(const foveal_builder* builder) { return nodes_of(builder).size(); }

const char* foveal_builder_node_name(const foveal_builder* builder, size_t index) {
  if (index >= foveal_builder_node_count(builder)) return nullptr;
  const Node& node = nodes_of(builder)[index];
  if (node.outputs.empty()) return node.label.c_str();
  return builder->graph->module().symbol_names[node.outputs.front()].c_str();
}

foveal_status foveal_builder_supported_nodes(const foveal_builder* builder, const char* device,
                                             bool* supported, size_t count) {
  return guarded([&] {
    const Model model(graph_in(builder).module(), {.device = text_or(device, "cpu")});
    const std::vector<bool> flags = supported_nodes(model);
    require(count == flags.size(), "expected a flag for each of {} nodes, got {}", flags.size(),
            count);
    std::ranges::copy(flags, array_of(supported, count, "supported").begin());
  });
}
