#include <array>

#include "formats/onnx/operators/adapter.h"
#include "ops/indexing.h"
#include "ops/movement.h"
#include "ops/reductions.h"

namespace foveal::onnx {
namespace {

Value kept_or_dropped(const NodeContext& node, Value reduced, const Dims& axes) {
  return node.flag("keepdims", true) ? reduced : ops::squeeze(reduced, axes);
}

template <Value (*reduction)(Value, const Dims&)>
Results over_axes(const NodeContext& node) {
  const Value x = node.input(0);
  Dims axes;
  for (const int64_t axis : dims_from(node, "axes", 1).value_or(Dims())) {
    if (!axes.contains(checked_axis(axis, x.rank()))) axes.push_back(checked_axis(axis, x.rank()));
  }
  if (axes.empty() && !node.flag("noop_with_empty_axes")) axes = Dims::range(0, x.rank());
  return kept_or_dropped(node, reduction(x, axes), axes);
}

template <Value (*search)(Value, int64_t, bool)>
Results arg(const NodeContext& node) {
  const int64_t axis = node.integer("axis", 0);
  return kept_or_dropped(node, search(node.input(0), axis, node.flag("select_last_index")), {axis});
}

template <Value (*accumulate)(Value, int64_t, bool, bool)>
Results running(const NodeContext& node) {
  return accumulate(node.input(0), fetch_integer(node.input(1)), node.flag("exclusive"),
                    node.flag("reverse"));
}

Results log_cumsum_exp(const NodeContext& node) {
  return ops::log_cumsum_exp(node.input(0), node.integer("axis", 0));
}

Results top(const NodeContext& node) {
  const Value x = node.input(0);
  const int64_t axis = node.integer("axis", -1);
  const int64_t k = node.version() < 10 ? node.get<int64_t>("k") : fetch_integer(node.input(1));
  const Value indices = top_k(x, axis, k, node.flag("largest", true));
  return {ops::gather_elements(x, indices, axis), indices};
}

constexpr std::string_view reducing = "axes keepdims noop_with_empty_axes";

constexpr auto reduction_table = std::to_array<Operator>({
    {"ArgMax", "axis keepdims select_last_index", arg<ops::argmax>},
    {"ArgMin", "axis keepdims select_last_index", arg<ops::argmin>},
    {"CumProd", "exclusive reverse", running<ops::cumprod>},
    {"CumSum", "exclusive reverse", running<ops::cumsum>},
    {"LogCumSumExp", "axis", log_cumsum_exp},
    {"ReduceL1", reducing, over_axes<ops::reduce_l1>},
    {"ReduceL2", reducing, over_axes<ops::reduce_l2>},
    {"ReduceLogSum", reducing, over_axes<ops::reduce_log_sum>},
    {"ReduceLogSumExp", reducing, over_axes<ops::reduce_log_sum_exp>},
    {"ReduceMax", reducing, over_axes<ops::reduce_max>},
    {"ReduceMean", reducing, over_axes<ops::reduce_mean>},
    {"ReduceMin", reducing, over_axes<ops::reduce_min>},
    {"ReduceProd", reducing, over_axes<ops::reduce_prod>},
    {"ReduceSum", reducing, over_axes<ops::reduce_sum>},
    {"ReduceSumSquare", reducing, over_axes<ops::reduce_sum_square>},
    {"TopK", "axis k largest sorted", top},
});

}  // namespace

std::span<const Operator> reduction_operators() { return reduction_table; }

}  // namespace foveal::onnx
