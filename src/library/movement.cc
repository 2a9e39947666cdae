#include <algorithm>

#include "library/family.h"
#include "library/options.h"
#include "ops/movement.h"
#include "ops/rearrange.h"

namespace foveal::library {
namespace {

/// For a rearrangement by one list, which is to blame for any error.
Body by_list(std::string_view name, Value (*function)(Value, const Dims&)) {
  return [=](const Call& call) {
    const Value x = call.input(0);
    const Dims list = call.dims(name);
    return concerning(name, [&] { return function(x, list); });
  };
}

Value squeezed(const Call& call) {
  const Value x = call.input(0);
  if (!call.has("axes")) return reshape(x, without_ones(x.shape()));
  const Dims axes = call.dims("axes");
  return concerning("axes", [&] { return ops::squeeze(x, axes); });
}

Value transposed(const Call& call) {
  const Value x = call.input(0);
  Dims reversed = Dims::range(0, x.rank());
  std::ranges::reverse(reversed);
  const Dims order = call.dims("perm", reversed);
  return concerning("perm", [&] { return transpose(x, order); });
}

Body joining(Value (*join)(std::span<const Value>, int64_t)) {
  return [=](const Call& call) { return join(call.inputs(), call.integer("axis")); };
}

std::vector<Value> split(const Call& call) {
  const Value x = call.input(0);
  const int axis = call.axis("axis", x.rank());
  require(call.has("count") + call.has("sizes") + call.has("size") == 1,
          "expected one of the attributes 'count', 'sizes' and 'size'");
  if (call.has("size")) return ops::split_every(x, axis, call.at_least("size", 1));
  if (call.has("count"))
    return concerning("count", [&] { return ops::split(x, axis, call.integer("count")); });
  return concerning("sizes", [&] { return ops::split(x, axis, call.all_integers("sizes")); });
}

Value block_of(const Call& call) {
  Value x = call.input(0);
  const Dims begin = call.dims("begin"), size = call.dims("size");
  const Dims axes = call.has("axes") ? call.axes("axes", x.rank())
                                     : Dims::range(0, std::min(begin.size(), x.rank()));
  require(begin.size() == axes.size() && size.size() == axes.size(),
          "attributes 'begin' and 'size': expected {} values each, got {} and {}", axes.size(),
          begin, size);
  for (int i = 0; i < axes.size(); ++i) {
    const int64_t extent = x.dim(axes[i]);
    require(begin[i] >= 0 && begin[i] <= extent && size[i] >= -1 && size[i] <= extent - begin[i],
            "attributes 'begin' and 'size': {} from {} is outside an extent of {}", size[i],
            begin[i], extent);
    x = slice(x, axes[i], begin[i], size[i] < 0 ? extent : begin[i] + size[i]);
  }
  return x;
}

Value strided_slice(const Call& call) {
  const int count = call.dims("begin").size();
  const Dims strides = call.each("strides", count, INT64_MIN);
  require(!strides.contains(0), "attribute 'strides': expected no 0, got {}", strides);
  return ops::masked_slice(
      call.input(0),
      {call.dims("begin"), call.each("end", count, INT64_MIN), strides, call.integer("begin_mask"),
       call.integer("end_mask"), call.integer("ellipsis_mask"), call.integer("new_axis_mask"),
       call.integer("shrink_axis_mask")});
}

Value crop(const Call& call) {
  const Value x = call.input(0);
  const Shape reference = call.ranked(call.input(1), 1, x.rank()).shape();
  const int first = call.axis("axis", x.rank());
  const Dims starts = Dims::filled(first, 0) + call.each("offsets", x.rank() - first, 0);
  const Shape shape = x.shape().slice(0, first) + reference.slice(first, x.rank());
  return concerning("offsets", [&] { return slice(x, starts, shape, Dims::filled(x.rank(), 1)); });
}

Value padded(const Call& call) {
  const Value x = call.input(0);
  const Value fill = call.number("value") != 0 ? scalar_like(x, call.number("value")) : Value();
  return ops::pad(x, call.each("low", x.rank(), 0), call.each("high", x.rank(), 0),
                  call.choice<ops::PadMode>("mode"), fill);
}

Body blocks(Value (*rearrange)(Value, int64_t, ops::BlockOrder)) {
  return [=](const Call& call) {
    const Value x = ops::channels_first(to_channels_last(call, call.input(0)));
    const Value y = concerning("block", [&] {
      return rearrange(x, call.integer("block"), ops::BlockOrder::blocks_first);
    });
    return from_channels_last(call, ops::channels_last(y));
  };
}

Dims block_sizes(const Call& call) { return call.each("block", call.dims("block").size(), 1); }

/// Pads the spatial axes by the attributes "low" and "high", or with a `sign` of -1 crops them.
Value with_margins(const Call& call, Value x, int sign) {
  const int axes = call.dims("block").size();
  require(axes < x.rank(), "attribute 'block': expected fewer than {} sizes, got {}", x.rank(),
          axes);
  const auto amounts = [&](std::string_view name) {
    Dims all = Dims{0} + call.each(name, axes, 0) + Dims::filled(x.rank() - 1 - axes, 0);
    for (int64_t& amount : all) amount *= sign;
    return all;
  };
  return ops::pad(x, amounts("low"), amounts("high"), ops::PadMode::constant);
}

Value channel_shuffle(const Call& call) {
  const Value x = call.input(0);
  const int axis = call.axis("axis", x.rank());
  const int64_t groups = call.at_least("groups", 1);
  return ops::channel_shuffle(x, axis, groups,
                              call.has("subgroups") ? call.at_least("subgroups", 1)
                                                    : std::max<int64_t>(x.dim(axis) / groups, 1));
}

Value reorg(const Call& call) {
  const int64_t stride = call.at_least("stride", 1);
  if (call.flag("reverse"))
    return ops::depth_to_space(call.input(0), stride, ops::BlockOrder::blocks_first);
  return ops::reorg(call.input(0), stride);
}

}  // namespace

void add_movement(Family family) {
  family.add("reshape(x) -> y", {integers("shape", required)},
             "The same elements under a new shape, in which one extent may be -1.",
             by_list("shape", [](Value x, const Dims& shape) {
               return reshape(x, ops::inferred_shape(shape, x.size()));
             }));
  family.add("flatten(x) -> y", {}, "Merges all axes but the first.",
             [](const Call& call) { return ops::flatten(call.input(0), 1); });
  family.add("squeeze(x) -> y", {integers("axes", unset)},
             "Removes the listed axes of extent 1, or all of them.", squeezed);
  family.add("unsqueeze(x) -> y", {integers("axes", required)},
             "Inserts axes of extent 1, at these places in the result.",
             by_list("axes", ops::unsqueeze));
  family.add("transpose(x) -> y", {integers("perm", unset)},
             "Axis i of y is axis perm[i] of x; without perm, the axes are reversed.", transposed);
  family.add("flip(x) -> y", {integers("axes", unset)}, "Reverses the listed axes, or all of them.",
             [](const Call& call) {
               return ops::flip(call.input(0), call.axes("axes", call.input(0).rank()));
             });
  family.add("concat(parts...) -> y", {integer("axis", "0")},
             "Joins tensors along an axis that they have.", joining(concat));
  family.add("split(x) -> parts...",
             {integer("axis", "0"), integer("count", unset), integers("sizes", unset),
              integer("size", unset)},
             "Cuts into a count of equal parts, parts of the listed sizes, or parts of one size "
             "and a rest.",
             split);
  family.add("stack(parts...) -> y", {integer("axis", "0")}, "Joins tensors along a new axis.",
             joining(ops::stack));
  family.add("unstack(x) -> parts...", {integer("axis", "0")},
             "Every slice along the axis, without that axis.", [](const Call& call) {
               return ops::unstack(call.input(0), call.axis("axis", call.input(0).rank()));
             });
  family.add("slice(x) -> y",
             {integers("begin", required), integers("size", required), integers("axes", unset)},
             "A block, on the listed or else the leading axes; a size of -1 runs to the end.",
             block_of);
  family.add("strided_slice(x) -> y",
             {integers("begin", required), integers("end", required), integers("strides", "1"),
              integer("begin_mask", "0"), integer("end_mask", "0"), integer("ellipsis_mask", "0"),
              integer("new_axis_mask", "0"), integer("shrink_axis_mask", "0")},
             "NumPy's slicing, in which bit i of a mask makes entry i open, an ellipsis, a new "
             "axis or one index.",
             strided_slice);
  family.add("crop(x, reference) -> y", {integer("axis", "2"), integers("offsets", "0")},
             "Cuts x to the extents of the reference, from the axis on.", crop);
  family.add("pad(x) -> y",
             {integers("low", "0"), integers("high", "0"),
              choice("mode", "constant reflect symmetric edge wrap"), number("value", "0")},
             "Adds elements before and after each axis; symmetric mirrors with the border element, "
             "and reflect without.",
             padded);
  family.add("tile(x) -> y", {integers("repeats", required)}, "Repeats x along each axis.",
             by_list("repeats", ops::tile));
  family.add("broadcast_to(x) -> y", {integers("shape", required)},
             "Expands x to the shape, by NumPy's rules.", by_list("shape", broadcast));
  family.add("depth_to_space(x) -> y", {integer("block", required), layout},
             "Moves channels into square blocks of pixels.", blocks(ops::depth_to_space));
  family.add("space_to_depth(x) -> y", {integer("block", required), layout},
             "Moves square blocks of pixels into channels.", blocks(ops::space_to_depth));
  const Declarations margins{integers("block", required), integers("low", "0"),
                             integers("high", "0")};
  family.add("space_to_batch(x) -> y", margins,
             "Pads the axes after the first with zeros, and moves each offset within a block into "
             "the batch.",
             [](const Call& call) {
               return ops::space_to_batch(with_margins(call, call.input(0), 1), block_sizes(call));
             });
  family.add("batch_to_space(x) -> y", margins, "Undoes space_to_batch, and crops what that pads.",
             [](const Call& call) {
               return with_margins(call, ops::batch_to_space(call.input(0), block_sizes(call)), -1);
             });
  family.add("channel_shuffle(x) -> y",
             {integer("groups", required), integer("subgroups", unset), integer("axis", "1")},
             "Views the axis as [groups, subgroups, rest] and swaps the first two; without "
             "subgroups, the rest is 1.",
             channel_shuffle);
  family.add("reorg(x) -> y", {integer("stride", "2"), flag("reverse")},
             "Darknet's reorganisation of [N, C, H, W]; reversed, it is depth_to_space.", reorg);
}

}  // namespace foveal::library
