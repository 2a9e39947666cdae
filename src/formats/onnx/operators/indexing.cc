#include <array>

#include "formats/onnx/operators/adapter.h"
#include "ops/arithmetic.h"
#include "ops/indexing.h"
#include "ops/movement.h"
#include "ops/selection.h"

namespace foveal::onnx {
namespace {

Results gather_slices(const NodeContext& node) {
  return gather(node.input(0), node.input(1), node.integer("axis", 0));
}

Results gather_elements(const NodeContext& node) {
  return ops::gather_elements(node.input(0), node.input(1), node.integer("axis", 0));
}

Results gather_nd(const NodeContext& node) {
  return ops::gather_nd(node.input(0), node.input(1), node.integer("batch_dims", 0));
}

ops::ScatterMode scatter_mode(const NodeContext& node) {
  using enum ops::ScatterMode;
  return choice<ops::ScatterMode>(
      node, "reduction",
      {{"none", replace}, {"add", add}, {"mul", mul}, {"max", max}, {"min", min}, {"mean", mean}});
}

Results scatter_elements(const NodeContext& node) {
  return ops::scatter_elements(node.input(0), node.input(1), node.input(2), node.integer("axis", 0),
                               scatter_mode(node));
}

Results scatter_nd(const NodeContext& node) {
  return ops::scatter_nd(node.input(0), node.input(1), node.input(2), scatter_mode(node));
}

Value input_or_zeros(const NodeContext& node, int index, const Shape& shape) {
  const Value given = node.optional(index);
  return given ? given : ops::zeros(node.program(), {DType::i64, shape});
}

Results tensor_scatter(const NodeContext& node) {
  const Value cache = node.input(0);
  return ops::scatter_runs(cache, node.input(1), input_or_zeros(node, 2, {cache.dim(0)}),
                           node.integer("axis", -2),
                           choice<bool>(node, "mode", {{"linear", false}, {"circular", true}}));
}

Results one_hot(const NodeContext& node) {
  const int64_t depth = fetch_integer(node.input(1));
  Value indices = cast(node.input(0), DType::i64);
  if (node.version() >= 11) {
    indices = ops::where(indices < 0, indices + static_cast<double>(depth), indices);
  }
  const std::vector<Value> off_and_on = ops::unstack(reshape(node.input(2), {2}), 0);
  return ops::one_hot(indices, depth, node.integer("axis", -1), off_and_on[1], off_and_on[0]);
}

Results trilu(const NodeContext& node) {
  return ops::triangle(node.input(0), input_or_zeros(node, 1, {}), node.flag("upper", true));
}

Results reverse_sequence(const NodeContext& node) {
  const Dims axes{node.integer("time_axis", 0), node.integer("batch_axis", 1)};
  require(axes == Dims{0, 1} || axes == Dims{1, 0},
          "expected the time and the batch on axes 0 and 1, got {}", axes);
  return ops::reverse_sequence(node.input(0), node.input(1), axes[0], axes[1]);
}

Results nonzero(const NodeContext& node) { return transpose(ops::nonzero(node.input(0)), {1, 0}); }

Value flat_without_axis(const NodeContext& node) {
  const Value x = node.input(0);
  return node.has("axis") ? x : reshape(x, {x.size()});
}

Results compress(const NodeContext& node) {
  return ops::compress(flat_without_axis(node), node.input(1), node.integer("axis", 0));
}

Results unique(const NodeContext& node) {
  const ops::Unique found =
      ops::unique(flat_without_axis(node), node.integer("axis", 0), node.flag("sorted", true));
  return {found.values, found.first_indices, found.inverse, found.counts};
}

constexpr auto indexing_table = std::to_array<Operator>({
    {"Compress", "axis", compress},
    {"Gather", "axis", gather_slices},
    {"GatherElements", "axis", gather_elements},
    {"GatherND", "batch_dims", gather_nd},
    {"NonZero", "", nonzero},
    {"OneHot", "axis", one_hot},
    {"ReverseSequence", "batch_axis time_axis", reverse_sequence},
    {"Scatter", "axis", scatter_elements},
    {"ScatterElements", "axis reduction", scatter_elements},
    {"ScatterND", "reduction", scatter_nd},
    {"TensorScatter", "axis mode", tensor_scatter},
    {"Trilu", "upper", trilu},
    {"Unique", "axis sorted", unique},
});

}  // namespace

std::span<const Operator> indexing_operators() { return indexing_table; }

}  // namespace foveal::onnx
