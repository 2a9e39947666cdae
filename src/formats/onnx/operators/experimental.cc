#include <array>

#include "formats/onnx/operators/adapter.h"
#include "ops/activations.h"
#include "ops/arithmetic.h"
#include "ops/movement.h"

// Operators that ONNX withdrew at opset 10. Models converted from Core ML and Caffe2 hold them.
namespace foveal::onnx {
namespace {

Results affine(const NodeContext& node) {
  return node.input(0) * node.number("alpha", 1) + node.number("beta", 0);
}

Results scale(const NodeContext& node) { return node.input(0) * node.number("scale", 1); }

Results scaled_tanh(const NodeContext& node) {
  return ops::tanh(node.input(0) * node.get<double>("beta")) * node.get<double>("alpha");
}

Results parametric_softplus(const NodeContext& node) {
  return ops::softplus(node.input(0) * node.get<double>("beta")) * node.get<double>("alpha");
}

Results image_scaler(const NodeContext& node) {
  const Value scaled = node.input(0) * node.number("scale", 1);
  if (!node.has("bias")) return scaled;
  const auto& bias = node.get<std::vector<double>>("bias");
  const Tensor shifts = Tensor::of({scaled.dim(1)}, bias).converted(scaled.dtype());
  return scaled + per_channel(node.program().constant(shifts), scaled.rank());
}

Results crop(const NodeContext& node) {
  const Dims border = attribute_of_size(node, "border", 4, 0);  // Left, top, right, bottom.
  const Dims size = attribute_of_size(node, "scale", 2, 0);     // Height, width.
  Value x = node.input(0);
  for (const int axis : {0, 1}) {
    const int64_t begin = border[1 - axis];
    const int64_t margin = border[3 - axis];
    require(begin >= 0 && margin >= 0, "expected a border of 0 or more, got {}", border);
    const int64_t end =
        node.has("scale") ? checked_add(begin, size[axis]) : x.dim(2 + axis) - margin;
    require(end >= begin, "cannot crop {} by {}", node.input(0).shape(), border);
    x = slice(x, 2 + axis, begin, end);
  }
  return x;
}

Results constant_fill(const NodeContext& node) {
  Shape shape = node.dims("shape");
  if (const Value like = node.optional(0)) {
    shape = node.flag("input_as_shape") ? fetch_dims(like) : like.shape();
  }
  const Type type{dtype_attribute(node, "dtype", DType::f32), shape + node.dims("extra_shape")};
  return ops::full(node.program(), type, node.number("value", 0));
}

constexpr auto experimental_table = std::to_array<Operator>({
    {"Affine", "alpha beta", affine},
    {"ConstantFill", "dtype extra_shape input_as_shape shape value", constant_fill},
    {"Crop", "border scale", crop},
    {"ImageScaler", "bias scale", image_scaler},
    {"ParametricSoftplus", "alpha beta", parametric_softplus},
    {"Scale", "scale", scale},
    {"ScaledTanh", "alpha beta", scaled_tanh},
});

}  // namespace

std::span<const Operator> experimental_operators() { return experimental_table; }

}  // namespace foveal::onnx
