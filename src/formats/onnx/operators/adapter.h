#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "formats/onnx/operators/families.h"
#include "ir/primitives.h"
#include "ops/fetch.h"
#include "ops/geometry.h"

/// What the adapters from ONNX nodes to operators share.
namespace foveal::onnx {

using ops::fetch_dims;
using ops::fetch_integer;
using ops::fetch_number;
using ops::per_channel;
using ops::window_first;

/// An output of a subgraph that must be a tensor.
Value tensor_of(const Item& item);

/// A list that moved from the attribute `name` to input `index` at some opset; nothing if the node
/// has neither.
std::optional<Dims> dims_from(const NodeContext& node, std::string_view name, int index);
/// The same for a list that may be longer than a shape.
std::optional<std::vector<int64_t>> integers_from(const NodeContext& node, std::string_view name,
                                                  int index);

/// The elements of a list attribute; none if it is left out.
template <class T>
std::span<const T> list_attribute(const NodeContext& node, std::string_view name) {
  return node.has(name) ? std::span(node.get<std::vector<T>>(name)) : std::span<const T>();
}

/// An attribute of any kind but a graph. Floats are float32, and lists are vectors.
Tensor as_tensor(const Attribute& value);
Tensor tensor_attribute(const NodeContext& node, std::string_view name);

/// Refuses the node if it sets any of the `flags`, which are attributes that default to 0.
void refuse_flags(const NodeContext& node, std::initializer_list<std::string_view> flags);
/// Refuses the node if it has any of the inputs from `first` on, which are called `names`.
void refuse_inputs(const NodeContext& node, int first,
                   std::initializer_list<std::string_view> names);

/// The element type that an attribute gives by its number.
DType dtype_attribute(const NodeContext& node, std::string_view name, DType fallback);

/// The value that the text attribute `name` picks. The first of `choices` is the default.
template <class T>
T choice(const NodeContext& node, std::string_view name,
         std::initializer_list<std::pair<std::string_view, T>> choices) {
  const std::string_view text = node.text(name, choices.begin()->first);
  for (const auto& [key, value] : choices) {
    if (key == text) return value;
  }
  fail("attribute '{}': unknown value '{}'", name, text);
}

/// An adapter for an operator of one tensor and no attributes.
template <Value (*function)(Value)>
Results of_input(const NodeContext& node) {
  return function(node.input(0));
}

enum class AutoPad : uint8_t { given, none, more_at_end, more_at_start };
AutoPad auto_pad_of(const NodeContext& node);

/// An attribute with `size` integers, which are all `fallback` if it is left out.
Dims attribute_of_size(const NodeContext& node, std::string_view name, int size, int64_t fallback);

/// The window of a convolution or pool of size `kernel` over the extents `spatial`, by the
/// attributes strides, dilations, pads and auto_pad.
Window window_of(const NodeContext& node, const Shape& spatial, const Shape& kernel);

/// The extents after N and C of [N, C, spatial...].
Shape spatial_shape(Value channels_first);

}  // namespace foveal::onnx
