#include "ops/quantization.h"

#include <array>

#include "formats/onnx/operators/adapter.h"
#include "ops/arithmetic.h"
#include "ops/linear.h"
#include "ops/movement.h"
#include "ops/packing.h"

namespace foveal::onnx {
namespace {

ops::Quantization quantization_of(const NodeContext& node) {
  return {node.input(1), node.optional(2), node.integer("axis", 1), node.integer("block_size", 0)};
}

/// These operators spell "not given" as 0.
DType dtype_or(const NodeContext& node, std::string_view name, DType fallback) {
  return node.integer(name, 0) == 0 ? fallback : dtype_attribute(node, name, fallback);
}

Results quantize_linear(const NodeContext& node) {
  ops::Quantization quantization = quantization_of(node);
  quantization.scale =
      cast(quantization.scale, dtype_or(node, "precision", quantization.scale.dtype()));
  const Value zero_point = quantization.zero_point;
  const DType dtype = dtype_or(node, "output_dtype", zero_point ? zero_point.dtype() : DType::u8);
  if (zero_point) {
    require(zero_point.dtype() == dtype, "attribute 'output_dtype' is {}, but the zero point is {}",
            dtype, zero_point.dtype());
  }
  const bool can_overflow = info(dtype).bits == 8 && !node.flag("saturate", true);
  return ops::quantize(node.input(0), quantization, dtype, !can_overflow);
}

Results dequantize_linear(const NodeContext& node) {
  return ops::dequantize(node.input(0), quantization_of(node),
                         dtype_or(node, "output_dtype", node.input(1).dtype()));
}

Results dynamic_quantize_linear(const NodeContext& node) {
  const ops::Quantization range = ops::uint8_range_of(node.input(0));
  return {ops::quantize(node.input(0), range, DType::u8), range.scale, range.zero_point};
}

/// The int32 sums, channels last.
Value integer_conv(const NodeContext& node, Value x, Value x_zero, Value weights,
                   Value weights_zero) {
  const Window window =
      window_of(node, spatial_shape(x), node.dims("kernel_shape", spatial_shape(weights)));
  return conv(ops::centred(ops::channels_last(x), x_zero, -1),
              ops::centred(window_first(weights), weights_zero, -1), window,
              node.integer("group", 1));
}

Results conv_integer(const NodeContext& node) {
  return ops::channels_first(
      integer_conv(node, node.input(0), node.optional(2), node.input(1), node.optional(3)));
}

Results qlinear_conv(const NodeContext& node) {
  const Value sums = integer_conv(node, node.input(0), node.input(2), node.input(3), node.input(5));
  const Value scale = reshape(node.input(1), {}) * ops::along_axis(node.input(4), sums.shape(), -1);
  return ops::channels_first(ops::requantize(ops::bias_add(sums, node.optional(8)), scale,
                                             {node.input(6), node.input(7), -1}));
}

Results matmul_integer(const NodeContext& node) {
  return ops::integer_matmul(node.input(0), node.optional(2), node.input(1), node.optional(3));
}

Results qlinear_matmul(const NodeContext& node) {
  const Value sums =
      ops::integer_matmul(node.input(0), node.input(2), node.input(3), node.input(5));
  const Value scale = ops::product_scale(node.input(1), node.input(4), sums.shape());
  return ops::requantize(sums, scale, {node.input(6), node.input(7), -2});
}

ops::Packing packing_of(const NodeContext& node) {
  if (!node.has("bits")) return {node.get<int64_t>("radix"), node.get<int64_t>("group_size")};
  const int64_t bits = node.get<int64_t>("bits");
  require(bits >= 1 && bits <= 8, "attribute 'bits': expected 1 to 8, got {}", bits);
  require(!node.has("radix") && !node.has("group_size"),
          "attribute 'bits' excludes 'radix' and 'group_size'");
  return {int64_t{1} << bits};
}

Results pack(const NodeContext& node) {
  return ops::pack(node.input(0), node.integer("axis", -1), packing_of(node),
                   dtype_attribute(node, "output_type", DType::u8));
}

Results unpack(const NodeContext& node) {
  return ops::unpack(node.input(0), node.integer("axis", -1), packing_of(node),
                     fetch_integer(node.input(1)));
}

Results dequantize_packed(const NodeContext& node) {
  constexpr std::string_view family = "gguf:";
  const std::string_view format = node.get<std::string>("format");
  require(format.starts_with(family), "attribute 'format': unknown value '{}'", format);
  return cast(ops::dequantize_gguf(node.input(0), format.substr(family.size()), node.dims("shape")),
              dtype_attribute(node, "output_dtype", DType::f32));
}

constexpr std::string_view conv_attributes = "auto_pad dilations group kernel_shape pads strides";

constexpr auto quantization_table = std::to_array<Operator>({
    // The domain com.microsoft has the first two as well.
    {"DequantizeLinear", "axis block_size output_dtype", dequantize_linear},
    {"QuantizeLinear", "axis block_size output_dtype precision saturate", quantize_linear},
    {"ConvInteger", conv_attributes, conv_integer},
    {"DequantizePacked", "format output_dtype shape", dequantize_packed},
    {"DynamicQuantizeLinear", "", dynamic_quantize_linear},
    {"MatMulInteger", "", matmul_integer},
    {"Pack", "axis bits group_size output_type radix", pack},
    {"QLinearConv", conv_attributes, qlinear_conv},
    {"QLinearMatMul", "", qlinear_matmul},
    {"Unpack", "axis bits group_size radix", unpack},
});

}  // namespace

std::span<const Operator> quantization_operators() { return quantization_table; }
std::span<const Operator> shared_quantization_operators() {
  return std::span(quantization_table).first(2);
}

}  // namespace foveal::onnx
