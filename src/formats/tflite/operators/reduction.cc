#include <algorithm>
#include <array>
#include <bit>

#include "formats/tflite/operators/adapter.h"
#include "ops/indexing.h"
#include "ops/movement.h"
#include "ops/reductions.h"

namespace foveal::tflite {
namespace {

/// Input 1, in which an axis may repeat.
Dims reduced_axes(const NodeContext& node) {
  Dims axes;
  if (node.input(0).rank() == 0) return axes;
  for (const int64_t given : node.input(1).fetch().to_ints()) {
    const int axis = checked_axis(given, node.input(0).rank());
    if (!axes.contains(axis)) axes.push_back(axis);
  }
  return axes;
}

Value kept_or_dropped(const NodeContext& node, Value y, const Dims& axes) {
  return node.flag("keep_dims") ? y : ops::squeeze(y, axes);
}

/// `multiplier` over `count`, as the reference kernel rounds it.
ops::Multiplier divided(ops::Multiplier multiplier, int64_t count) {
  if (count <= 1) return multiplier;
  const auto doublings = static_cast<int>(std::bit_width(static_cast<uint64_t>(count))) - 1;
  const int shift = std::min({doublings, 32, 31 + multiplier.exponent});
  return {static_cast<int32_t>((int64_t{multiplier.mantissa} << shift) / count),
          multiplier.exponent - shift};
}

template <bool takes_mean>
Results sum_or_mean(const NodeContext& node) {
  const Operand x(node, 0);
  const Dims axes = reduced_axes(node);
  if (!x.has_levels()) {
    const Value y = takes_mean ? ops::reduce_mean(x.value, axes) : ops::reduce_sum(x.value, axes);
    return kept_or_dropped(node, y, axes);
  }
  const int64_t count = takes_mean ? x.value.shape().permuted(axes).product() : 1;
  const auto ratio = ops::Multiplier::of(double{x.scale()} / output_encoding(node).scale());
  const Value sums = kept_or_dropped(node, ops::reduce_sum(x.centred(), axes), axes);
  return ops::tflite_rescale(sums, {{divided(ratio, count)}}, output_levels(node));
}

template <ScalarFn fn>
Results reduce_extreme(const NodeContext& node) {
  const Dims axes = reduced_axes(node);
  Operand x(node, 0);
  x.value = kept_or_dropped(node, reduce(fn, x.value, axes), axes);
  return requantized(x, output_encoding(node));
}

Results reduce_prod(const NodeContext& node) {
  const Dims axes = reduced_axes(node);
  const Value y = ops::reduce_prod(Operand(node, 0).real(), axes);
  return finished(node, kept_or_dropped(node, y, axes));
}

template <Value (*function)(Value, int64_t, bool)>
Results arg_extreme(const NodeContext& node) {
  const int64_t axis = fetch_integer(node.input(1));
  return as_output_type(node, ops::squeeze(function(node.input(0), axis, false), {axis}));
}

Results cumsum(const NodeContext& node) {
  return finished(node, ops::cumsum(Operand(node, 0).real(), fetch_integer(node.input(1)),
                                    node.flag("exclusive"), node.flag("reverse")));
}

Results top_k_v2(const NodeContext& node) {
  const Value x = node.input(0);
  const Value places = top_k(x, -1, fetch_integer(node.input(1)), true);
  return {ops::gather_elements(x, places, -1), as_output_type(node, places, 1)};
}

/// The ids rise, and the last tells how many segments there are.
Results segment_sum(const NodeContext& node) {
  const Value ids = node.input(1);
  const int64_t count = ids.size() == 0 ? 0 : checked_add(fetch_integer(ops::take(ids, 0, -1)), 1);
  return ops::segment_sum(node.input(0), ids, count);
}

template <ScalarFn fn>
Results unsorted_segments(const NodeContext& node) {
  return ops::segment_reduce(fn, node.input(0), node.input(1), fetch_integer(node.input(2)));
}

constexpr auto reduction_table = std::to_array<Operator>({
    {"ARG_MAX", "", arg_extreme<ops::argmax>},
    {"ARG_MIN", "", arg_extreme<ops::argmin>},
    {"CUMSUM", "exclusive:i8 reverse:i8", cumsum},
    {"MEAN", "keep_dims:i8", sum_or_mean<true>},
    {"REDUCE_ALL", "keep_dims:i8", reduce_extreme<ScalarFn::min>},
    {"REDUCE_ANY", "keep_dims:i8", reduce_extreme<ScalarFn::max>},
    {"REDUCE_MAX", "keep_dims:i8", reduce_extreme<ScalarFn::max>},
    {"REDUCE_MIN", "keep_dims:i8", reduce_extreme<ScalarFn::min>},
    {"REDUCE_PROD", "keep_dims:i8", reduce_prod},
    {"SEGMENT_SUM", "", segment_sum},
    {"SUM", "keep_dims:i8", sum_or_mean<false>},
    {"TOPK_V2", "", top_k_v2},
    {"UNSORTED_SEGMENT_MAX", "", unsorted_segments<ScalarFn::max>},
    {"UNSORTED_SEGMENT_MIN", "", unsorted_segments<ScalarFn::min>},
    {"UNSORTED_SEGMENT_PROD", "", unsorted_segments<ScalarFn::mul>},
    {"UNSORTED_SEGMENT_SUM", "", unsorted_segments<ScalarFn::add>},
});

}  // namespace

std::span<const Operator> reduction_operators() { return reduction_table; }

}  // namespace foveal::tflite
