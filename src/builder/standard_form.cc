#include "builder/standard_form.h"

#include <algorithm>
#include <map>
#include <set>

#include "formats/onnx/editor.h"
#include "formats/onnx/operator_table.h"
#include "graph/nodes.h"
#include "library/table.h"

namespace foveal {
namespace {

using Integers = std::vector<int64_t>;

/// An ONNX node that stands for one of the library. With no `op_type`, there is none.
struct StandardNode {
  std::string_view op_type;
  onnx::Attributes attributes = {};
  std::vector<Symbol> inputs = {};  ///< Left empty, they stay as they are.
  Integers operand = {};            ///< If any, a last input.
};

/// A node of the library. It notes which attributes a rule has dealt with.
class BuiltNode {
 public:
  BuiltNode(const GraphBuilder& builder, const Node& node) : builder_(builder), node_(node) {}

  Symbol input(size_t index) const { return input_of(node_, index); }
  size_t rank(size_t index) const { return builder_.port_of(input(index)).shape->size(); }

  bool is_float32() const {
    const auto fits = [this](Symbol symbol) {
      if (symbol == no_symbol) return true;
      const Port port = builder_.port_of(symbol);
      return port.dtype == DType::f32 && port.shape && !port.is_sequence;
    };
    return std::ranges::all_of(node_.inputs, fits) && std::ranges::all_of(node_.outputs, fits);
  }

  /// Zero or empty if it is not set.
  template <class T>
  T take(std::string_view name) {
    taken_.insert(name);
    return attribute_or(node_, name, T{});
  }

  /// A short list stands for its repeats.
  Integers take_each(std::string_view name, size_t count) {
    Integers values = take<Integers>(name);
    for (size_t i = 0; !values.empty() && values.size() < count; ++i) values.push_back(values[i]);
    return values;
  }

  bool rest_is_default() const {
    const library::Entry& entry = *library::find(node_.op->name);
    return std::ranges::all_of(node_.attributes, [&](const auto& named) {
      const std::optional<Attribute>& fallback = entry.parameter(named.first)->fallback;
      const auto is_fallback = [&]<class T>(const T& value) {
        if constexpr (std::equality_comparable<T>) return value == std::get<T>(*fallback);
        return false;
      };
      return taken_.contains(named.first) || (fallback && std::visit(is_fallback, named.second));
    });
  }

 private:
  const GraphBuilder& builder_;
  const Node& node_;
  std::set<std::string_view> taken_;
};

StandardNode standard_conv(BuiltNode& node) {
  return {"Conv",
          {{"strides", node.take_each("stride", 2)},
           {"dilations", node.take_each("dilation", 2)},
           {"pads", node.take_each("pads", 4)},
           {"group", node.take<int64_t>("groups")}}};
}

StandardNode standard_pool(BuiltNode& node, std::string_view whole, StandardNode windowed) {
  if (node.take<int64_t>("global_pool") != 0) return {whole};
  const Integers size = node.take_each("size", 2);
  const Integers stride = node.take_each("stride", 2);
  const Integers pads = node.take_each("pads", 4);
  // Other runtimes refuse a window that holds only padding.
  if (std::ranges::max(pads) >= std::ranges::min(size)) return {};
  windowed.attributes.emplace_back("kernel_shape", size);
  windowed.attributes.emplace_back("strides", stride.empty() ? size : stride);
  windowed.attributes.emplace_back("pads", pads);
  return windowed;
}

StandardNode standard_max_pool(BuiltNode& node) {
  return standard_pool(node, "GlobalMaxPool", {"MaxPool"});
}

StandardNode standard_avg_pool(BuiltNode& node) {
  return standard_pool(
      node, "GlobalAveragePool",
      {"AveragePool", {{"count_include_pad", node.take<int64_t>("count_padding")}}});
}

StandardNode standard_linear(BuiltNode& node) {
  if (node.rank(0) != 2 || node.rank(1) != 2) return {};
  return {"Gemm", {{"transB", int64_t{1}}}};
}

StandardNode standard_matmul(BuiltNode& node) {
  return node.input(2) == no_symbol ? StandardNode{"MatMul"} : StandardNode{};
}

StandardNode standard_batch_norm(BuiltNode& node) {
  const auto is_vector = [&](size_t i) { return node.input(i) != no_symbol && node.rank(i) == 1; };
  if (!std::ranges::all_of(std::array{1, 2, 3, 4}, is_vector)) return {};
  const double epsilon = static_cast<float>(node.take<double>("epsilon"));
  return {"BatchNormalization",
          {{"epsilon", epsilon}},
          {node.input(0), node.input(3), node.input(4), node.input(1), node.input(2)}};
}

StandardNode standard_reduce_mean(BuiltNode& node) {
  const Integers axes = node.take<Integers>("axes");
  if (axes.empty()) return {};
  return {"ReduceMean", {{"keepdims", node.take<int64_t>("keep_dims")}}, {}, axes};
}

StandardNode standard_reshape(BuiltNode& node) {
  const Integers shape = node.take<Integers>("shape");
  // To ONNX, 0 copies an extent.
  if (shape.empty() || std::ranges::count(shape, 0) > 0) return {};
  return {"Reshape", {}, {}, shape};
}

StandardNode standard_transpose(BuiltNode& node) {
  const Integers order = node.take<Integers>("perm");
  if (order.empty() || std::ranges::min(order) < 0) return {};
  return {"Transpose", {{"perm", order}}};
}

StandardNode along_axis(BuiltNode& node, std::string_view op_type) {
  return {op_type, {{"axis", node.take<int64_t>("axis")}}};
}

/// Empty if ONNX has no such activation.
std::string_view standard_activation(std::string_view name) {
  static const std::map<std::string_view, std::string_view> names{
      {"relu", "Relu"}, {"sigmoid", "Sigmoid"}, {"tanh", "Tanh"}, {"hard_swish", "HardSwish"}};
  return names.contains(name) ? names.at(name) : "";
}

StandardNode standard_node(std::string_view name, BuiltNode& node) {
  static const std::map<std::string_view, StandardNode (*)(BuiltNode&)> rules{
      {"conv", standard_conv},
      {"max_pool", standard_max_pool},
      {"avg_pool", standard_avg_pool},
      {"linear", standard_linear},
      {"matmul", standard_matmul},
      {"batch_norm", standard_batch_norm},
      {"reduce_mean", standard_reduce_mean},
      {"reshape", standard_reshape},
      {"transpose", standard_transpose},
      {"concat", [](BuiltNode& built) { return along_axis(built, "Concat"); }},
      {"softmax", [](BuiltNode& built) { return along_axis(built, "Softmax"); }},
  };
  static const std::map<std::string_view, std::string_view> renamed{
      {"add", "Add"}, {"sub", "Sub"}, {"mul", "Mul"}, {"div", "Div"}, {"flatten", "Flatten"}};
  if (rules.contains(name)) return rules.at(name)(node);
  return {renamed.contains(name) ? renamed.at(name) : standard_activation(name)};
}

bool add_standard_node(onnx::Editor& editor, const GraphBuilder& builder, const Node& node) {
  BuiltNode built(builder, node);
  if (onnx::domain_of(node) != library::domain || !built.is_float32()) return false;
  StandardNode standard = standard_node(node.op->name, built);
  const std::string activation = built.take<std::string>("activation");
  const bool is_activated = !activation.empty() && activation != "identity";
  if (standard.op_type.empty() || !built.rest_is_default() ||
      (is_activated && standard_activation(activation).empty()))
    return false;

  const Symbol output = node.outputs.front();
  std::vector<Symbol> inputs = standard.inputs.empty() ? node.inputs : standard.inputs;
  std::erase(inputs, no_symbol);
  if (const Integers& operand = standard.operand; !operand.empty()) {
    inputs.push_back(
        editor.new_constant(output, "operand", Tensor::of({std::ssize(operand)}, operand)));
  }
  const Symbol result = is_activated ? editor.new_symbol(output, "unactivated") : output;
  editor.add(standard.op_type, std::move(inputs), result, std::move(standard.attributes));
  editor.module().graph.nodes.back().label = node.label;
  if (is_activated) editor.add(standard_activation(activation), {result}, output);
  return true;
}

}  // namespace

Module in_standard_form(const GraphBuilder& builder) {
  constexpr int writers_choice_of_opset = 0;
  onnx::Editor editor(builder.module(), writers_choice_of_opset);
  for (const Node& node : builder.module().graph.nodes) {
    if (!add_standard_node(editor, builder, node)) editor.keep(node);
  }
  return std::move(editor.module());
}

}  // namespace foveal
