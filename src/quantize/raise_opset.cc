#include "quantize/raise_opset.h"

#include <algorithm>
#include <array>

#include "formats/onnx/operator_table.h"
#include "formats/onnx/operators/adapter.h"
#include "quantize/onnx_index.h"
#include "runtime/dry_run.h"

namespace foveal::quantizer {
namespace {

/// Before this, broadcasting had rules of its own.
constexpr int oldest_opset = 7;

/// An attribute that became an input, or was dropped if that is negative. An operator's name that
/// ends in '*' stands for all that start so.
struct Move {
  std::string_view op_type;
  int opset;
  std::string_view attribute;
  int input;
};
constexpr auto moves = std::to_array<Move>({
    {"BatchNormalization", 9, "spatial", -1},
    {"Upsample", 9, "scales", 1},
    {"Slice", 10, "starts", 1},
    {"Slice", 10, "ends", 2},
    {"Slice", 10, "axes", 3},
    {"Clip", 11, "min", 1},
    {"Clip", 11, "max", 2},
    {"Pad", 11, "pads", 1},
    {"Pad", 11, "value", 2},
    {"Dropout", 12, "ratio", 1},
    {"ReduceSum", 13, "axes", 1},
    {"Split", 13, "split", 1},
    {"Squeeze", 13, "axes", 1},
    {"Unsqueeze", 13, "axes", 1},
    {"Reduce*", 18, "axes", 1},
});

/// Changes for which there is no rewrite here.
constexpr auto breaks = std::to_array<std::pair<std::string_view, int>>({
    {"Scan", 9},
    {"TopK", 10},
    {"Scatter", 11},
    {"DFT", 20},
    {"GridSample", 20},
    {"GroupNormalization", 21},
});

bool names(std::string_view pattern, std::string_view op_type) {
  return pattern.ends_with('*') ? op_type.starts_with(pattern.substr(0, pattern.size() - 1))
                                : op_type == pattern;
}

std::optional<Attribute> take_attribute(Node& node, std::string_view name) {
  const auto found = std::ranges::find(node.attributes, name, &Attributes::value_type::first);
  if (found == node.attributes.end()) return {};
  Attribute value = std::move(found->second);
  node.attributes.erase(found);
  return value;
}

class Raiser {
 public:
  Raiser(const Module& module, Editor& editor, int from, int to)
      : index_(module), editor_(editor), from_(from), to_(to) {}

  /// Adds the nodes to the editor's graph.
  void raise(const std::vector<Node>& nodes) {
    for (Node node : nodes) {
      for (auto& [name, attribute] : node.attributes) {
        if (auto* body = std::get_if<std::shared_ptr<const Graph>>(&attribute))
          *body = raised(**body);
      }
      if (onnx::domain_of(node).empty()) {
        raise_standard(std::move(node));
      } else {
        editor_.keep(std::move(node));
      }
    }
  }

 private:
  bool crosses(int opset) const { return from_ < opset && opset <= to_; }

  std::shared_ptr<const Graph> raised(const Graph& body) {
    Graph& current = editor_.module().graph;
    Graph outer = std::exchange(current, {body.inputs, body.outputs, body.constants});
    raise(body.nodes);
    return std::make_shared<const Graph>(std::exchange(current, std::move(outer)));
  }

  [[noreturn]] void refuse(const Node& node, int opset) const {
    fail(ErrorCode::unsupported,
         "{} changes its meaning at opset {}, and quantizing needs opset {}: export the model "
         "with that, not with {}",
         node.label, opset, to_, from_);
  }

  void raise_standard(Node node) {
    const std::string_view op_type = node.op->name;
    if (from_ < oldest_opset) refuse(node, oldest_opset);
    for (const auto& [name, opset] : breaks) {
      if (name == op_type && crosses(opset)) refuse(node, opset);
    }
    if (attribute_or<int64_t>(node, "spatial", 1) == 0) refuse(node, 9);
    if (op_type == "BatchNormalization" && node.outputs.size() > 1 && crosses(14)) refuse(node, 14);
    node.version = to_;
    move_attributes(node);
    if (op_type == "Upsample" || op_type == "Resize") raise_resize(node);
    if (op_type == "RoiAlign" && crosses(16)) {
      node.attributes.emplace_back("coordinate_transformation_mode", "output_half_pixel");
    }
    if (op_type == "Split" && crosses(18) && input_of(node, 1) == no_symbol) {
      node.attributes.emplace_back("num_outputs", std::ssize(node.outputs));
    }
    if (is_any_of(node, {"Softmax", "LogSoftmax", "Hardmax"}) && crosses(13) &&
        attribute_or<int64_t>(node, "axis", 1) != -1) {
      return add_on_rows(node);
    }
    editor_.keep(std::move(node));
  }

  void move_attributes(Node& node) {
    for (const Move& move : moves) {
      if (!names(move.op_type, node.op->name) || !crosses(move.opset)) continue;
      const std::optional<Attribute> value = take_attribute(node, move.attribute);
      if (!value || move.input < 0) continue;
      if (std::ssize(node.inputs) <= move.input) node.inputs.resize(move.input + 1, no_symbol);
      const auto* number = std::get_if<double>(&*value);
      node.inputs[move.input] = editor_.new_constant(
          input_of(node, 0), move.attribute,
          number != nullptr ? Tensor::scalar(*number, input_dtype(node)) : onnx::as_tensor(*value));
    }
  }

  /// A number that becomes an input needs the type of the first. That is taken as float32 within
  /// subgraphs, and wherever a dry run cannot tell.
  DType input_dtype(const Node& node) {
    if (node.outputs.empty() || index_.producer(node.outputs.front()) == nullptr ||
        input_of(node, 0) == no_symbol)
      return DType::f32;
    const Module& module = index_.module();
    if (!dry_run_)
      dry_run_.emplace(module, std::vector<InputHint>(module.graph.inputs.size()),
                       DryRun::Guess::high);
    const Value* x = std::get_if<Value>(dry_run_->item(node.inputs.front()));
    return x != nullptr ? x->dtype() : DType::f32;
  }

  void raise_resize(Node& node) {
    const std::string mode = attribute_or<std::string>(node, "coordinate_transformation_mode", "");
    if (mode == "tf_half_pixel_for_nn" && crosses(13)) refuse(node, 13);
    if (!crosses(11)) return;
    // Opset 10 rounds the other way when it shrinks.
    const Tensor* scales = index_.floats(input_of(node, 1));
    const bool grows = scales != nullptr && std::ranges::all_of(scales->aligned().to_doubles(),
                                                                [](double s) { return s >= 1; });
    const bool is_nearest = attribute_or<std::string>(node, "mode", "nearest") == "nearest";
    if (node.op->name == "Resize" && is_nearest && !grows) refuse(node, 11);
    node.op = onnx::find_operator("", "Resize");
    node.inputs = {input_of(node, 0), no_symbol, input_of(node, 1)};
    node.attributes.emplace_back("coordinate_transformation_mode", "asymmetric");
    node.attributes.emplace_back("nearest_mode", "floor");
  }

  /// These used to treat all the axes from theirs on as one.
  void add_on_rows(Node node) {
    const Symbol x = input_of(node, 0), y = node.outputs.front();
    const Attributes axis{{"axis", attribute_or<int64_t>(node, "axis", 1)}};
    const Symbol shape = editor_.add("Shape", {x}, editor_.new_symbol(y, "shape"));
    node.inputs = {editor_.add("Flatten", {x}, editor_.new_symbol(x, "rows"), axis)};
    node.outputs = {editor_.new_symbol(y, "rows")};
    node.attributes = {{"axis", int64_t{-1}}};
    editor_.keep(node);
    editor_.add("Reshape", {node.outputs.front(), shape}, y);
  }

  OnnxIndex index_;
  Editor& editor_;
  int from_, to_;
  std::optional<DryRun> dry_run_;
};

}  // namespace

Module raise_opset(const Module& module, int opset) {
  const int present = opset_of(module);
  if (present >= opset || present == 0) return module;
  Editor editor(module, opset);
  Raiser(module, editor, present, opset).raise(module.graph.nodes);
  return editor.finish();
}

}  // namespace foveal::quantizer
