#include <algorithm>
#include <array>

#include "formats/onnx/operators/adapter.h"
#include "ops/arithmetic.h"
#include "ops/movement.h"
#include "ops/selection.h"

namespace foveal::onnx {
namespace {

Results identity(const NodeContext& node) { return std::vector<Item>{node.item(0)}; }

Results shape(const NodeContext& node) {
  const Shape& whole = node.input(0).shape();
  const int64_t rank = whole.size();
  const auto clamped = [&](int64_t axis) {
    return static_cast<int>(std::clamp<int64_t>(axis < 0 ? axis + rank : axis, 0, rank));
  };
  const int begin = clamped(node.integer("start", 0));
  const int count = std::max(clamped(node.integer("end", rank)) - begin, 0);
  return node.program().constant(Tensor::copy_of({DType::i64, {count}}, whole.data() + begin));
}

Results size(const NodeContext& node) {
  return node.program().constant(Tensor::of<int64_t>({}, {node.input(0).size()}));
}

Results reshape_to(const NodeContext& node) {
  const Value x = node.input(0);
  Shape target = node.version() < 5 ? node.dims("shape") : fetch_dims(node.input(1));
  for (int axis = 0; axis < target.size(); ++axis) {
    if (target[axis] == 0 && !node.flag("allowzero")) target[axis] = x.dim(axis);
  }
  return reshape(x, ops::inferred_shape(target, x.size()));
}

Results flatten(const NodeContext& node) {
  return ops::flatten(node.input(0), node.integer("axis", 1));
}

Results squeeze(const NodeContext& node) {
  const Value x = node.input(0);
  const Dims axes = dims_from(node, "axes", 1).value_or(Dims());
  return axes.empty() ? reshape(x, without_ones(x.shape())) : ops::squeeze(x, axes);
}

Results unsqueeze(const NodeContext& node) {
  const std::optional<Dims> axes = dims_from(node, "axes", 1);
  require(axes.has_value(), "the axes are missing");
  return ops::unsqueeze(node.input(0), *axes);
}

Results expand(const NodeContext& node) {
  const Value x = node.input(0);
  return broadcast(x, broadcast_shapes(x.shape(), fetch_dims(node.input(1))));
}

Results constant_of_shape(const NodeContext& node) {
  const Tensor value =
      node.has("value") ? node.get<Tensor>("value") : Tensor::scalar(0, DType::f32);
  return broadcast(node.program().constant(value.reshaped({}).aligned()),
                   fetch_dims(node.input(0)));
}

Results eye_like(const NodeContext& node) {
  const Value x = node.input(0);
  require(x.rank() == 2, "expected a matrix, got {}", x.shape());
  const Value rows = ops::positions(node.program(), x.dim(0), 0, 2);
  const Value diagonals = iota(node.program(), x.dim(1)) - rows;
  return cast(ops::equal(diagonals, static_cast<double>(node.integer("k", 0))),
              dtype_attribute(node, "dtype", x.dtype()));
}

Results range(const NodeContext& node) {
  return ops::arange(node.input(0), node.input(1), node.input(2));
}

constexpr auto shape_table = std::to_array<Operator>({
    {"ConstantOfShape", "value", constant_of_shape},
    {"Expand", "", expand},
    {"EyeLike", "dtype k", eye_like},
    {"Flatten", "axis", flatten},
    {"Identity", "", identity},
    {"Range", "stash_type", range},
    {"Reshape", "allowzero shape", reshape_to},
    {"Shape", "end start", shape},
    {"Size", "", size},
    {"Squeeze", "axes", squeeze},
    {"Unsqueeze", "axes", unsqueeze},
});

}  // namespace

std::span<const Operator> shape_operators() { return shape_table; }

}  // namespace foveal::onnx
