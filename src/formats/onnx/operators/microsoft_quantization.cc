#include <array>

#include "formats/onnx/operators/adapter.h"
#include "ops/activations.h"
#include "ops/composites.h"
#include "ops/elementwise.h"
#include "ops/linear.h"
#include "ops/movement.h"
#include "ops/packing.h"
#include "ops/pooling.h"
#include "ops/quantization.h"
#include "ops/reductions.h"

namespace foveal::onnx {
namespace {

/// The scale at input `first`, and the zero point after it.
ops::Quantization quantization_at(const NodeContext& node, int first) {
  return {node.input(first), node.optional(first + 1)};
}

/// The real numbers of input `first`, which its scale and zero point follow.
Value real_input(const NodeContext& node, int first) {
  return ops::dequantize(node.input(first), quantization_at(node, first + 1), DType::f32);
}

/// `y` by the scale at input `first`, in the type of input 0 unless the zero point has another.
Value quantized(const NodeContext& node, Value y, int first) {
  const ops::Quantization quantization = quantization_at(node, first);
  const Value like = quantization.zero_point ? quantization.zero_point : node.input(0);
  return ops::quantize(y, quantization, like.dtype());
}

template <ScalarFn fn>
Results quantized_binary(const NodeContext& node) {
  const Value a = real_input(node, 0);
  return quantized(node, pointwise(fn, a, real_input(node, 3)), 6);
}

Results sigmoid(const NodeContext& node) {
  return quantized(node, ops::sigmoid(real_input(node, 0)), 3);
}

Results quantized_leaky_relu(const NodeContext& node) {
  return quantized(node, ops::leaky_relu(real_input(node, 0), node.number("alpha", 0.01F)), 3);
}

Results softmax(const NodeContext& node) {
  const Value x = real_input(node, 0);
  const int64_t axis = node.integer("axis", -1);
  if (node.get<int64_t>("opset") >= 13) return quantized(node, ops::softmax(x, axis), 3);
  return quantized(node, reshape(ops::softmax(ops::flatten(x, axis), 1), x.shape()), 3);
}

/// Applies `pool` to [N, spatial..., C], whichever layout the node has.
template <Value (*pool)(const NodeContext&, Value)>
Results pooled(const NodeContext& node) {
  const Value x = real_input(node, 0);
  if (node.flag("channels_last")) return quantized(node, pool(node, x), 3);
  return quantized(node, ops::channels_first(pool(node, ops::channels_last(x))), 3);
}

Value window_mean(const NodeContext& node, Value x) {
  const Window window =
      window_of(node, spatial_shape(ops::channels_first(x)), node.dims("kernel_shape"));
  return ops::avg_pool(x, window, node.flag("ceil_mode"), node.flag("count_include_pad"));
}

Value global_mean(const NodeContext& /*node*/, Value x) {
  return ops::reduce_mean(x, Dims::range(1, 1 + spatial_shape(x).size()));
}

Results concatenate(const NodeContext& node) {
  std::vector<Value> parts;
  for (int first = 2; first < node.input_count(); first += 3) {
    parts.push_back(ops::quantize(real_input(node, first), quantization_at(node, 0),
                                  node.input(first).dtype()));
  }
  return concat(parts, node.get<int64_t>("axis"));
}

Results quantized_where(const NodeContext& node) {
  const Value if_true = real_input(node, 1);
  return quantized(node, select(node.input(0), if_true, real_input(node, 4)), 7);
}

Results quantized_gemm(const NodeContext& node) {
  const auto matrix = [&](int index, std::string_view flag) {
    return transpose(node.input(index), node.flag(flag) ? Dims{1, 0} : Dims{0, 1});
  };
  const Value a = matrix(0, "transA");
  Value sums = ops::integer_matmul(a, node.input(2), matrix(3, "transB"), node.input(5));
  if (const Value bias = node.optional(6)) sums = sums + broadcast(bias, sums.shape());
  const Value scale =
      ops::product_scale(node.input(1) * node.number("alpha", 1), node.input(4), sums.shape());
  if (!node.optional(7)) return cast(sums, DType::f32) * scale;
  return ops::requantize(sums, scale, {node.input(7), node.input(8)});
}

Results dynamic_quantize_matmul(const NodeContext& node) {
  const ops::Quantization range = ops::uint8_range_of(node.input(0));
  const Value a = ops::quantize(node.input(0), range, DType::u8);
  return ops::bias_add(ops::real_matmul(a, range, node.input(1), quantization_at(node, 2)),
                       node.optional(4));
}

Results matmul_integer_to_float(const NodeContext& node) {
  const Value product = ops::real_matmul(node.input(0), {node.input(2), node.optional(4)},
                                         node.input(1), {node.input(3), node.optional(5)});
  return ops::bias_add(cast(product, node.input(2).dtype()), node.optional(6));
}

/// The `count` codes in each row of `bytes`.
Value unpacked(const NodeContext& node, Value bytes, int64_t count) {
  const int64_t bits = node.integer("bits", 4);
  require(bits >= 1 && bits <= 8, "attribute 'bits': expected 1 to 8, got {}", bits);
  return ops::unpack(bytes, -1, {int64_t{1} << bits}, count);
}

Results matmul_n_bits(const NodeContext& node) {
  refuse_flags(node, {"weight_prepacked"});
  refuse_inputs(node, 4, {"g_idx"});
  const int64_t depth = node.get<int64_t>("K"), columns = node.get<int64_t>("N");
  const int64_t block = node.get<int64_t>("block_size");
  require(depth > 0 && columns > 0 && block > 0,
          "expected positive K, N and block_size, got {}, {} and {}", depth, columns, block);
  const int64_t blocks = ceil_div(depth, block);
  const auto by_column = [&](Value x) {
    return reshape(x, ops::inferred_shape({columns, -1}, x.size()));
  };
  const Value codes =
      slice(unpacked(node, by_column(node.input(1)), checked_mul(blocks, block)), 1, 0, depth);

  Value zero_points = node.optional(3);
  if (!zero_points) {
    zero_points = scalar_like(codes, 1 << (node.integer("bits", 4) - 1));
  } else if (zero_points.dtype() == DType::u8) {
    zero_points = unpacked(node, by_column(zero_points), blocks);
  } else {
    zero_points = by_column(zero_points);
  }
  const Value a = widen(node.input(0));
  const Value weights =
      ops::dequantize(codes, {by_column(node.input(2)), zero_points, 1, block}, a.dtype());
  return ops::bias_add(cast(ops::matmul(a, ops::swap_axes(weights, 0, 1)), node.input(0).dtype()),
                       node.optional(5));
}

constexpr auto microsoft_quantization_table = std::to_array<Operator>({
    {"DynamicQuantizeMatMul", "", dynamic_quantize_matmul},
    {"MatMulIntegerToFloat", "", matmul_integer_to_float},
    {"MatMulNBits", "K N accuracy_level bits block_size weight_prepacked", matmul_n_bits},
    {"QGemm", "alpha transA transB", quantized_gemm},
    {"QLinearAdd", "", quantized_binary<ScalarFn::add>},
    {"QLinearAveragePool",
     "auto_pad ceil_mode channels_last count_include_pad kernel_shape pads strides",
     pooled<window_mean>},
    {"QLinearConcat", "axis", concatenate},
    {"QLinearGlobalAveragePool", "channels_last", pooled<global_mean>},
    {"QLinearLeakyRelu", "alpha", quantized_leaky_relu},
    {"QLinearMul", "", quantized_binary<ScalarFn::mul>},
    {"QLinearSigmoid", "", sigmoid},
    {"QLinearSoftmax", "axis opset", softmax},
    {"QLinearWhere", "", quantized_where},
});

}  // namespace

std::span<const Operator> microsoft_quantization_operators() {
  return microsoft_quantization_table;
}

}  // namespace foveal::onnx
