#include "formats/onnx/operators/adapter.h"

#include <algorithm>

#include "graph/nodes.h"

namespace foveal::onnx {

Value tensor_of(const Item& item) {
  require(std::holds_alternative<Value>(item), "expected a tensor from the subgraph");
  return std::get<Value>(item);
}

std::optional<Dims> dims_from(const NodeContext& node, std::string_view name, int index) {
  if (node.has(name)) return node.dims(name);
  if (const Value list = node.optional(index)) return fetch_dims(list);
  return {};
}

std::optional<std::vector<int64_t>> integers_from(const NodeContext& node, std::string_view name,
                                                  int index) {
  if (node.has(name)) return node.get<std::vector<int64_t>>(name);
  if (const Value list = node.optional(index)) return list.fetch().to_ints();
  return {};
}

Tensor as_tensor(const Attribute& value) {
  using Ints = std::vector<int64_t>;
  using Floats = std::vector<double>;
  using Strings = std::vector<std::string>;
  return std::visit(
      Overloaded{
          [](const Tensor& tensor) { return tensor; },
          [](int64_t integer) { return Tensor::of({}, Ints{integer}); },
          [](double number) { return Tensor::scalar(number, DType::f32); },
          [](const std::string& text) { return Tensor::of_strings({}, {text}); },
          [](const Ints& all) { return Tensor::of({std::ssize(all)}, all); },
          [](const Floats& all) {
            return Tensor::of({std::ssize(all)}, all).converted(DType::f32);
          },
          [](const Strings& all) { return Tensor::of_strings({std::ssize(all)}, all); },
          [](const std::shared_ptr<const Graph>&) -> Tensor { fail("a graph is not a constant"); },
      },
      value);
}

Tensor tensor_attribute(const NodeContext& node, std::string_view name) {
  const Attribute* value = find_attribute(node.node(), name);
  if (value == nullptr) fail("attribute '{}' is missing", name);
  return as_tensor(*value).aligned();
}

void refuse_flags(const NodeContext& node, std::initializer_list<std::string_view> flags) {
  for (const std::string_view name : flags) {
    if (node.integer(name, 0) > 0)
      fail(ErrorCode::unsupported, "attribute '{}' is not supported", name);
  }
}

void refuse_inputs(const NodeContext& node, int first,
                   std::initializer_list<std::string_view> names) {
  for (const std::string_view name : names) {
    if (node.optional(first++)) fail(ErrorCode::unsupported, "input '{}' is not supported", name);
  }
}

DType dtype_attribute(const NodeContext& node, std::string_view name, DType fallback) {
  if (!node.has(name)) return fallback;
  const int64_t number = node.get<int64_t>(name);
  const std::optional<DType> dtype = dtype_from_number(number);
  require(dtype.has_value(), "attribute '{}': unknown element type {}", name, number);
  return *dtype;
}

AutoPad auto_pad_of(const NodeContext& node) {
  return choice<AutoPad>(node, "auto_pad",
                         {{"NOTSET", AutoPad::given},
                          {"", AutoPad::given},
                          {"VALID", AutoPad::none},
                          {"SAME_UPPER", AutoPad::more_at_end},
                          {"SAME_LOWER", AutoPad::more_at_start}});
}

Dims attribute_of_size(const NodeContext& node, std::string_view name, int size, int64_t fallback) {
  const Dims values = node.dims(name);
  if (values.empty()) return Dims::filled(size, fallback);
  require(values.size() == size, "attribute '{}': expected {} values, got {}", name, size, values);
  return values;
}

Window window_of(const NodeContext& node, const Shape& spatial, const Shape& kernel) {
  const int rank = spatial.size();
  require(kernel.size() == rank, "expected a kernel with {} axes, got {}", rank, kernel);
  const Dims strides = attribute_of_size(node, "strides", rank, 1);
  const Dims dilations = attribute_of_size(node, "dilations", rank, 1);
  const Dims pads = attribute_of_size(node, "pads", 2 * rank, 0);
  const AutoPad auto_pad = auto_pad_of(node);
  Window window;
  window.reserve(rank);
  for (int axis = 0; axis < rank; ++axis) {
    WindowAxis& along = window.emplace_back(
        WindowAxis{kernel[axis], strides[axis], dilations[axis], pads[axis], pads[rank + axis]});
    along.positions(spatial[axis]);
    if (auto_pad == AutoPad::none) {
      along.pad_low = along.pad_high = 0;
    } else if (auto_pad != AutoPad::given) {
      ops::pad_to_same(along, spatial[axis], auto_pad == AutoPad::more_at_end);
    }
  }
  return window;
}

Shape spatial_shape(Value channels_first) {
  require(channels_first.rank() >= 2, "expected [N, C, ...], got {}", channels_first.shape());
  return channels_first.shape().slice(2, channels_first.rank());
}

}  // namespace foveal::onnx
