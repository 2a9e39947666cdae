#include <algorithm>
#include <array>

#include "formats/onnx/operators/adapter.h"
#include "ops/movement.h"

namespace foveal::onnx {
namespace {

Results permute(const NodeContext& node) {
  const Value x = node.input(0);
  Dims reversed = Dims::range(0, x.rank());
  std::ranges::reverse(reversed);
  return transpose(x, node.dims("perm", reversed));
}

Results join(const NodeContext& node) {
  std::vector<Value> parts = node.inputs();
  // PyTorch lets an empty tensor of any shape stand for nothing, and its exports hold such.
  const auto is_empty = [](Value part) { return part.size() == 0; };
  if (!std::ranges::all_of(parts, is_empty)) std::erase_if(parts, is_empty);
  return concat(parts, node.version() < 4 ? node.integer("axis", 1) : node.get<int64_t>("axis"));
}

Results split(const NodeContext& node) {
  const Value x = node.input(0);
  const int64_t axis = node.integer("axis", 0);
  const int64_t count = node.output_count();
  std::vector<int64_t> sizes = integers_from(node, "split", 1).value_or(std::vector<int64_t>());
  if (sizes.empty()) {
    if (node.version() < 18) return ops::split(x, axis, count);
    require(node.integer("num_outputs", count) == count, "expected {} outputs, got {}",
            node.integer("num_outputs", count), count);
    for (int64_t rest = x.dim(axis); std::ssize(sizes) < count; rest -= sizes.back()) {
      sizes.push_back(std::min(ceil_div(x.dim(axis), count), rest));
    }
  }
  require(std::ssize(sizes) == count, "expected {} sizes, got {}", count, sizes.size());
  return ops::split(x, axis, sizes);
}

Results strided_slice(const NodeContext& node) {
  Value x = node.input(0);
  const std::optional<Dims> starts = dims_from(node, "starts", 1);
  const std::optional<Dims> ends = dims_from(node, "ends", 2);
  require(starts && ends, "the starts or the ends are missing");
  const int count = starts->size();
  const Dims axes =
      ops::checked_axes(dims_from(node, "axes", 3).value_or(Dims::range(0, count)), x.rank());
  const Dims steps = dims_from(node, "steps", 4).value_or(Dims::filled(count, 1));
  require(ends->size() == count && axes.size() == count && steps.size() == count,
          "starts {}, ends {}, axes {} and steps {} differ in length", *starts, *ends, axes, steps);
  for (int i = 0; i < count; ++i) {
    x = ops::strided_slice(x, axes[i], (*starts)[i], (*ends)[i], steps[i]);
  }
  return x;
}

Results tile(const NodeContext& node) {
  const Value x = node.input(0);
  if (!node.optional(2)) return ops::tile(x, fetch_dims(node.input(1)));
  // Opset 1 repeats one axis.
  const int axis = checked_axis(fetch_integer(node.input(2)), x.rank());
  return ops::tile(x, Dims::filled(x.rank(), 1).with(axis, fetch_integer(node.input(1))));
}

Results pad_edges(const NodeContext& node) {
  const Value x = node.input(0);
  const auto pads = integers_from(node, node.has("paddings") ? "paddings" : "pads", 1);
  require(pads.has_value(), "the pads are missing");
  const Dims axes =
      ops::checked_axes(dims_from(node, "axes", 3).value_or(Dims::range(0, x.rank())), x.rank());
  require(std::ssize(*pads) == 2 * axes.size(), "expected {} pads, got {}", 2 * axes.size(),
          pads->size());
  Dims low = Dims::filled(x.rank(), 0);
  Dims high = low;
  for (int i = 0; i < axes.size(); ++i) {
    low[axes[i]] = (*pads)[i];
    high[axes[i]] = (*pads)[axes.size() + i];
  }
  using enum ops::PadMode;
  const auto mode = choice<ops::PadMode>(
      node, "mode", {{"constant", constant}, {"reflect", reflect}, {"edge", edge}, {"wrap", wrap}});
  const Value fill =
      node.has("value") ? scalar_like(x, node.get<double>("value")) : node.optional(2);
  return ops::pad(x, low, high, mode, fill && fill.size() > 0 ? fill : Value());
}

Results center_crop_pad(const NodeContext& node) {
  const Value x = node.input(0);
  const Dims axes = ops::checked_axes(node.dims("axes", Dims::range(0, x.rank())), x.rank());
  const Shape target = fetch_dims(node.input(1));
  require(target.size() == axes.size(), "expected {} extents, got {}", axes.size(), target);
  Dims low = Dims::filled(x.rank(), 0);
  Dims high = low;
  for (int i = 0; i < axes.size(); ++i) {
    const int64_t growth = checked_add(target[i], -x.dim(axes[i]));
    low[axes[i]] = growth / 2;
    high[axes[i]] = growth - growth / 2;
  }
  return ops::pad(x, low, high, ops::PadMode::constant);
}

template <Value (*rearrange)(Value, int64_t, ops::BlockOrder)>
Results blocks(const NodeContext& node) {
  const auto order = choice<ops::BlockOrder>(
      node, "mode",
      {{"DCR", ops::BlockOrder::blocks_first}, {"CRD", ops::BlockOrder::channels_first}});
  return rearrange(node.input(0), node.get<int64_t>("blocksize"), order);
}

constexpr auto movement_table = std::to_array<Operator>({
    {"CenterCropPad", "axes", center_crop_pad},
    {"Concat", "axis", join},
    {"DepthToSpace", "blocksize mode", blocks<ops::depth_to_space>},
    {"DynamicSlice", "", strided_slice},
    {"Pad", "mode paddings pads value", pad_edges},
    {"Slice", "axes ends starts", strided_slice},
    {"SpaceToDepth", "blocksize mode", blocks<ops::space_to_depth>},
    {"Split", "axis num_outputs split", split},
    {"Tile", "", tile},
    {"Transpose", "perm", permute},
});

}  // namespace

std::span<const Operator> movement_operators() { return movement_table; }

}  // namespace foveal::onnx
