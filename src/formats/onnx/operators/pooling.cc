#include <algorithm>
#include <array>

#include "formats/onnx/operators/adapter.h"
#include "ops/movement.h"
#include "ops/pooling.h"
#include "ops/reductions.h"

namespace foveal::onnx {
namespace {

Window pool_window(const NodeContext& node) {
  const Shape kernel(node.get<std::vector<int64_t>>("kernel_shape"));
  return window_of(node, spatial_shape(node.input(0)), kernel);
}

/// For each element of a tensor of `shape`, where it would lie with its spatial axes reversed.
Value column_major_positions(Program& program, const Shape& shape) {
  Dims order = Dims::range(0, shape.size());
  std::reverse(order.begin() + 2, order.end());
  const Value reversed = reshape(iota(program, shape.product()), shape.permuted(order));
  return reshape(transpose(reversed, order), {shape.product()});
}

Results max_pool(const NodeContext& node) {
  const Window window = pool_window(node);
  const Shape& shape = node.input(0).shape();
  const Value x = ops::channels_last(node.input(0));
  const bool ceil_mode = node.flag("ceil_mode");
  const Value y = ops::channels_first(ops::max_pool(x, window, ceil_mode));
  if (!node.has_output(1)) return y;
  const Value positions = ops::channels_last(reshape(iota(node.program(), x.size()), shape));
  const Value winners = ops::channels_first(ops::max_pool_winners(x, positions, window, ceil_mode));
  if (!node.flag("storage_order")) return {y, winners};
  return {y, gather(column_major_positions(node.program(), shape), winners, 0)};
}

Results average_pool(const NodeContext& node) {
  return ops::channels_first(ops::avg_pool(ops::channels_last(node.input(0)), pool_window(node),
                                           node.flag("ceil_mode"), node.flag("count_include_pad")));
}

double power_of(const NodeContext& node) {
  return node.version() < 2 ? node.number("p", 2) : static_cast<double>(node.integer("p", 2));
}

Results lp_pool(const NodeContext& node) {
  return ops::channels_first(ops::lp_pool(ops::channels_last(node.input(0)), pool_window(node),
                                          node.flag("ceil_mode"), power_of(node)));
}

Dims spatial_axes(Value x) { return Dims::range(2, 2 + spatial_shape(x).size()); }

template <Value (*reduction)(Value, const Dims&)>
Results global_pool(const NodeContext& node) {
  return reduction(node.input(0), spatial_axes(node.input(0)));
}

Results global_lp_pool(const NodeContext& node) {
  return ops::reduce_lp(node.input(0), spatial_axes(node.input(0)), power_of(node));
}

Results max_unpool(const NodeContext& node) {
  const Value x = node.input(0);
  if (const Value shape = node.optional(2))
    return ops::max_unpool(x, node.input(1), fetch_dims(shape));
  Shape shape = x.shape();
  for (int axis = 2; const WindowAxis& along : pool_window(node)) {
    shape[axis] = checked_add(checked_mul(shape[axis] - 1, along.stride),
                              along.size - along.pad_low - along.pad_high);
    ++axis;
  }
  return ops::max_unpool(x, node.input(1), shape);
}

constexpr auto pooling_table = std::to_array<Operator>({
    {"AveragePool", "auto_pad ceil_mode count_include_pad dilations kernel_shape pads strides",
     average_pool},
    {"GlobalAveragePool", "", global_pool<ops::reduce_mean>},
    {"GlobalLpPool", "p", global_lp_pool},
    {"GlobalMaxPool", "", global_pool<ops::reduce_max>},
    {"LpPool", "auto_pad ceil_mode dilations kernel_shape p pads strides", lp_pool},
    {"MaxPool", "auto_pad ceil_mode dilations kernel_shape pads storage_order strides", max_pool},
    {"MaxUnpool", "kernel_shape pads strides", max_unpool},
});

}  // namespace

std::span<const Operator> pooling_operators() { return pooling_table; }

}  // namespace foveal::onnx
