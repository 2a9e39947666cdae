#include "ops/linear.h"

#include <array>

#include "formats/tflite/operators/adapter.h"
#include "ops/checks.h"
#include "ops/movement.h"

namespace foveal::tflite {
namespace {

/// A convolution or a matrix product, whatever its element types are.
struct Layer {
  Operand x;
  Operand weights;
  int bias_input;
  /// Lays the weights out as `product` takes them, with the output's channels last.
  FunctionRef<Value(Value weights)> arrange;
  FunctionRef<Value(Value x, Value weights)> product;
  ops::TfliteRounding rounding = ops::TfliteRounding::twice;
};

Value integer_sums(const Layer& layer) {
  Operand arranged = layer.weights;
  arranged.value = layer.arrange(arranged.value);
  const Value weights = arranged.centred();
  const Value x = layer.x.value;
  if (size_of(x.dtype()) == 1) return layer.product(layer.x.centred(), weights);
  if (size_of(arranged.dtype) > 1 || layer.x.zero() != 0) {
    return layer.product(cast(layer.x.centred(), DType::i64), cast(weights, DType::i64));
  }
  // Sums of 16 by 8 bits outgrow int32. Byte by byte they do not, and 8-bit kernels serve.
  const auto sums_of = [&](Value bytes) {
    return cast(layer.product(cast(bytes, DType::i32), weights), DType::i64);
  };
  return sums_of(cast(combine(ScalarFn::shift_right, x, 8), DType::i8)) * 256 +
         sums_of(cast(x & 255, DType::u8));
}

Value integer_layer(const NodeContext& node, const Layer& layer) {
  const Value sums = integer_sums(layer);
  const Value bias = node.optional(layer.bias_input);
  const Tensor& scales = layer.weights.scales;
  require(scales.size() == 1 || scales.size() == sums.dim(-1),
          "expected 1 or {} scales for the weights, got {}", sums.dim(-1), scales.size());
  const float input_scale = layer.x.scale();
  const double output_scale = output_encoding(node).scale();
  std::vector<ops::Multiplier> multipliers;
  for (const float scale : scales.elements<float>()) {
    // The kernels for uint8 take this product in float32.
    const double worth =
        layer.x.dtype == DType::u8 ? input_scale * scale : double{input_scale} * scale;
    multipliers.push_back(ops::Multiplier::of(worth / output_scale));
  }
  return ops::tflite_rescale(ops::bias_add(sums, bias ? cast(bias, sums.dtype()) : bias),
                             multipliers, output_levels(node), layer.rounding);
}

Value apply_layer(const NodeContext& node, Layer layer) {
  Operand& weights = layer.weights;
  if (layer.x.has_levels() && weights.has_levels() && output_encoding(node).is_quantized()) {
    return integer_layer(node, layer);
  }
  // Early converters marked the signed weights of a float layer as uint8.
  if (weights.dtype == DType::u8 && weights.is_quantized() && weights.zero() == 0) {
    weights.value = bitcast(weights.value, DType::i8);
  }
  const Value x = layer.x.real();
  const Value sums = layer.product(x, layer.arrange(cast(weights.real(), x.dtype())));
  const Value bias = optional_real(node, layer.bias_input);
  return finished(node, ops::bias_add(sums, bias ? cast(bias, x.dtype()) : bias));
}

/// `arrange` gives [window..., C / groups, K].
Value convolution(const NodeContext& node, int rank, FunctionRef<Value(Value)> arrange) {
  ops::require_rank(node.input(1), "the weights", rank);
  const auto product = [&](Value x, Value weights) {
    const Window window = window_of(node, x.shape(), weights.shape().slice(0, rank - 2));
    const int64_t depth = weights.dim(-2);
    require(depth > 0 && x.dim(-1) % depth == 0, "expected a multiple of {} channels, got {}",
            depth, x.dim(-1));
    return conv(x, weights, window, x.dim(-1) / depth);
  };
  return apply_layer(node, {{node, 0}, {node, 1}, 2, arrange, product});
}

Value filters_last(Value weights) { return ops::move_axis(weights, 0, -1); }

Results conv_2d(const NodeContext& node) {
  return convolution(node, 4, [](Value weights) { return filters_last(weights); });
}

Results conv_3d(const NodeContext& node) {
  return convolution(node, 5, [](Value weights) { return weights; });
}

Results depthwise_conv_2d(const NodeContext& node) {
  return convolution(node, 4,
                     [](Value weights) { return ops::unsqueeze(ops::squeeze(weights, {0}), {2}); });
}

/// `arrange` gives [window..., C, K].
Value transposed_convolution(const NodeContext& node, int rank, FunctionRef<Value(Value)> arrange) {
  ops::require_rank(node.input(1), "the weights", rank);
  ops::require_rank(node.input(2), "the input", rank);
  const Shape wanted = fetch_dims(node.input(0));
  Type{DType::f32, wanted}.check();
  const auto product = [&](Value x, Value weights) {
    // The padding is that of the convolution from the output to the input.
    Window window = window_of(node, wanted, weights.shape().slice(0, rank - 2));
    for (int axis = 1; WindowAxis & along : window) {
      const int64_t reach = checked_mul(x.dim(axis) - 1, along.stride) + along.span();
      along.pad_high = reach - along.pad_low - wanted[axis++];
    }
    const Dims order = Dims{rank - 2, rank - 1} + Dims::range(0, rank - 2);
    return ops::conv_transpose(x, transpose(weights, order), window, 1);
  };
  return apply_layer(node, {{node, 2}, {node, 1}, 3, arrange, product});
}

Results transpose_conv(const NodeContext& node) {
  return transposed_convolution(node, 4, [](Value weights) { return filters_last(weights); });
}

Results conv_3d_transpose(const NodeContext& node) {
  return transposed_convolution(node, 5,
                                [](Value weights) { return ops::swap_axes(weights, -1, -2); });
}

Results fully_connected(const NodeContext& node) {
  if (node.flag("weights_format")) {
    fail(ErrorCode::unsupported, "weights in a shuffled format are not supported");
  }
  Operand x(node, 0);
  const Operand weights(node, 1);
  ops::require_rank(weights.value, "the weights", 2);
  if (!node.flag("keep_num_dims") || x.value.rank() < 2) {
    x.value = reshape(x.value, ops::inferred_shape({-1, weights.value.dim(1)}, x.value.size()));
  }
  const Value y =
      apply_layer(node, {x, weights, 2, [](Value matrix) { return filters_last(matrix); },
                         [](Value a, Value b) { return dot(a, b); }, ops::TfliteRounding::once});
  return node.flag("keep_num_dims") && node.input(0).rank() == 1 ? ops::squeeze(y, {0}) : y;
}

Results batch_matmul(const NodeContext& node) {
  const auto adjoint = [&](Value x, std::string_view flag) {
    return node.flag(flag) ? ops::swap_axes(x, -1, -2) : x;
  };
  Operand x(node, 0);
  x.value = adjoint(x.value, "adj_x");
  return apply_layer(node, {x,
                            {node, 1},
                            2,
                            [&](Value b) { return adjoint(b, "adj_y"); },
                            [](Value a, Value b) { return dot(a, b); }});
}

constexpr std::string_view conv_3d_options =
    "padding:i8 stride_d:i32 stride_w:i32 stride_h:i32 activation:i8 dilation_d:i32 dilation_w:i32 "
    "dilation_h:i32";

constexpr auto linear_table = std::to_array<Operator>({
    {"BATCH_MATMUL", "adj_x:i8 adj_y:i8", batch_matmul},
    {"CONV_2D", "padding:i8 stride_w:i32 stride_h:i32 activation:i8 dilation_w:i32 dilation_h:i32",
     conv_2d},
    {"CONV_3D", conv_3d_options, conv_3d},
    {"CONV_3D_TRANSPOSE", conv_3d_options, conv_3d_transpose},
    {"DEPTHWISE_CONV_2D",
     "padding:i8 stride_w:i32 stride_h:i32 depth_multiplier:unused activation:i8 dilation_w:i32 "
     "dilation_h:i32",
     depthwise_conv_2d},
    {"FULLY_CONNECTED", "activation:i8 weights_format:i8 keep_num_dims:i8", fully_connected},
    {"TRANSPOSE_CONV", "padding:i8 stride_w:i32 stride_h:i32 activation:i8", transpose_conv},
});

}  // namespace

std::span<const Operator> linear_operators() { return linear_table; }

}  // namespace foveal::tflite
