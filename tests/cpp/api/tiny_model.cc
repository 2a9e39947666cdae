#include "tiny_model.h"

#include <protozero/pbf_writer.hpp>

namespace foveal::test {
namespace {

using protozero::pbf_writer;

// The field numbers of onnx.proto.
enum : uint8_t { model_ir_version = 1, model_graph = 7, model_opset = 8, opset_version = 2 };
enum : uint8_t { graph_node = 1, graph_initializer = 5, graph_input = 11, graph_output = 12 };
enum : uint8_t { node_input = 1, node_output = 2, node_name = 3, node_op = 4 };
enum : uint8_t { tensor_dims = 1, tensor_dtype = 2, tensor_floats = 4, tensor_name = 8 };
enum : uint8_t { port_name = 1, port_type = 2, type_tensor = 1, type_dtype = 1, type_shape = 2 };
enum : uint8_t { shape_dimension = 1, dimension_extent = 1, dimension_name = 2 };

}  // namespace

TinyModel& TinyModel::input(const std::string& name, List<int64_t> shape, foveal_dtype dtype) {
  std::string dimensions;
  for (const int64_t extent : shape) {
    pbf_writer writer(dimensions);
    pbf_writer dimension(writer, shape_dimension);
    if (extent < 0) {
      dimension.add_string(dimension_name, "n");
    } else {
      dimension.add_int64(dimension_extent, extent);
    }
  }
  pbf_writer graph(graph_);
  pbf_writer port(graph, graph_input);
  port.add_string(port_name, name);
  pbf_writer type(port, port_type);
  pbf_writer tensor(type, type_tensor);
  tensor.add_int32(type_dtype, dtype);
  tensor.add_message(type_shape, dimensions);
  return *this;
}

TinyModel& TinyModel::weight(const std::string& name, List<int64_t> shape, List<float> values) {
  pbf_writer graph(graph_);
  pbf_writer tensor(graph, graph_initializer);
  tensor.add_packed_int64(tensor_dims, shape.begin(), shape.end());
  tensor.add_int32(tensor_dtype, FOVEAL_FLOAT32);
  tensor.add_packed_float(tensor_floats, values.begin(), values.end());
  tensor.add_string(tensor_name, name);
  return *this;
}

TinyModel& TinyModel::node(const std::string& op, List<std::string> inputs,
                           const std::string& output) {
  pbf_writer graph(graph_);
  pbf_writer node(graph, graph_node);
  for (const std::string& name : inputs) node.add_string(node_input, name);
  node.add_string(node_output, output);
  node.add_string(node_name, "make_" + output);
  node.add_string(node_op, op);
  return *this;
}

TinyModel& TinyModel::output(const std::string& name) {
  pbf_writer graph(graph_);
  pbf_writer(graph, graph_output).add_string(port_name, name);
  return *this;
}

std::string TinyModel::bytes() const {
  std::string bytes;
  pbf_writer model(bytes);
  model.add_int64(model_ir_version, 9);
  pbf_writer(model, model_opset).add_int64(opset_version, 18);
  model.add_message(model_graph, graph_);
  return bytes;
}

Model TinyModel::load(const LoadOptions& options) const {
  const std::string file = bytes();
  return Model::load(std::as_bytes(std::span(file)), options);
}

TinyModel dense_layer() {
  return TinyModel()
      .input("x", {-1, 2})
      .weight("w", {2, 2}, {1, 2, 3, 4})
      .weight("b", {2}, {10, -10})
      .node("Gemm", {"x", "w", "b"}, "t")
      .node("Relu", {"t"}, "y")
      .output("y");
}

testing::AssertionResult fails(foveal_status status, std::string_view words,
                               const std::function<void()>& action) {
  try {
    action();
  } catch (const Error& error) {
    const bool matches =
        error.status() == status && std::string_view(error.what()).find(words) != std::string::npos;
    return testing::AssertionResult(matches) << "status " << error.status() << ": " << error.what();
  }
  return testing::AssertionFailure() << "nothing was thrown";
}

}  // namespace foveal::test
