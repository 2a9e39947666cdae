#include <algorithm>
#include <array>

#include "formats/onnx/operators/adapter.h"
#include "ops/elementwise.h"
#include "ops/linear.h"
#include "ops/movement.h"

namespace foveal::onnx {
namespace {

Results matmul(const NodeContext& node) { return ops::matmul(node.input(0), node.input(1)); }

Results gemm(const NodeContext& node) {
  const auto operand = [&](int index, std::string_view transposed) {
    const Value x = node.input(index);
    return node.flag(transposed) && x.rank() > 1 ? ops::swap_axes(x, -1, -2) : x;
  };
  // Exports from Caffe2 leave the flattening of a feature map to Gemm.
  const Value a = node.version() < 7 && node.input(0).rank() > 2 ? ops::flatten(node.input(0), 1)
                                                                 : operand(0, "transA");
  return ops::gemm(a, operand(1, "transB"), node.optional(2), node.number("alpha", 1),
                   node.number("beta", 1));
}

Window kernel_window(const NodeContext& node) {
  const Shape kernel = spatial_shape(node.input(1));
  require(node.dims("kernel_shape", kernel) == kernel,
          "attribute 'kernel_shape' is {}, but the weights have {}", node.dims("kernel_shape"),
          kernel);
  return window_of(node, spatial_shape(node.input(0)), kernel);
}

/// Adds the bias to a channels-last result, and gives that the layout and type of the input.
Value finished(const NodeContext& node, Value y) {
  const Value bias = node.optional(2);
  const Value sum = ops::bias_add(y, bias ? widen(bias) : bias);
  return ops::channels_first(cast(sum, node.input(0).dtype()));
}

Results convolution(const NodeContext& node) {
  const Window window = kernel_window(node);
  const Value x = widen(ops::channels_last(node.input(0)));
  const Value weights = window_first(widen(node.input(1)));
  const Value y = conv(x, weights, window, node.integer("group", 1));
  require(y.size() > 0 || x.size() == 0 || weights.size() == 0,
          "the input {} is smaller than the kernel {}", node.input(0).shape(),
          spatial_shape(node.input(1)));
  return finished(node, y);
}

Results transposed_convolution(const NodeContext& node) {
  Window window = kernel_window(node);
  const Shape spatial = spatial_shape(node.input(0));
  const int rank = spatial.size();
  const Dims extra = attribute_of_size(node, "output_padding", rank, 0);
  const AutoPad auto_pad = auto_pad_of(node);
  const bool is_same = auto_pad == AutoPad::more_at_end || auto_pad == AutoPad::more_at_start;
  Shape target = node.dims("output_shape");
  if (target.size() == rank + 2) target = target.slice(2, rank + 2);
  require(target.empty() || target.size() == rank, "expected an output shape of {} axes, got {}",
          rank, target);
  Type{node.input(0).dtype(), target}.check();
  for (int axis = 0; axis < rank; ++axis) {
    WindowAxis& along = window[axis];
    require(extra[axis] >= 0 && extra[axis] <= INT32_MAX, "cannot pad the output by {}", extra);
    if (is_same || !target.empty()) {
      const int64_t wanted =
          target.empty() ? checked_mul(spatial[axis], along.stride) : target[axis];

      ops::cut_transposed(along, spatial[axis], wanted, extra[axis],
                          auto_pad == AutoPad::more_at_end);
    }
    along.pad_high -= extra[axis];
  }
  const Value x = widen(ops::channels_last(node.input(0)));
  return finished(node,
                  ops::conv_transpose(x, widen(node.input(1)), window, node.integer("group", 1)));
}

constexpr auto linear_table = std::to_array<Operator>({
    {"Conv", "auto_pad dilations group kernel_shape pads strides", convolution},
    {"ConvTranspose",
     "auto_pad dilations group kernel_shape output_padding output_shape pads strides",
     transposed_convolution},
    {"Gemm", "alpha beta broadcast transA transB", gemm},
    {"MatMul", "", matmul},
});

}  // namespace

std::span<const Operator> linear_operators() { return linear_table; }

}  // namespace foveal::onnx
