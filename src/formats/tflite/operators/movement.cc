#include "ops/movement.h"

#include <algorithm>
#include <array>

#include "formats/tflite/operators/adapter.h"
#include "ops/rearrange.h"

/// Operators that only move elements, and so leave quantized ones as they are.
namespace foveal::tflite {
namespace {

/// The reader has made sparse constants dense already.
Results densify(const NodeContext& node) { return node.input(0); }

Results reshape_to(const NodeContext& node) {
  const Value x = node.input(0);
  const Value given = node.optional(1);
  Shape shape = given && given.rank() == 1 ? fetch_dims(given) : node.dims("new_shape");
  // Early converters wrote a scalar's shape so.
  if (shape == Shape{0} && x.size() == 1) shape = {};
  return reshape(x, ops::inferred_shape(shape, x.size()));
}

Results squeeze(const NodeContext& node) {
  const Value x = node.input(0);
  const Dims axes = node.dims("axes");
  return axes.empty() ? reshape(x, without_ones(x.shape())) : ops::squeeze(x, axes);
}

Results expand_dims(const NodeContext& node) {
  return ops::unsqueeze(node.input(0), {fetch_integer(node.input(1))});
}

template <Value (*function)(Value, const Dims&)>
Results by_list(const NodeContext& node) {
  return function(node.input(0), fetch_dims(node.input(1)));
}

std::vector<Value> parts_of(const NodeContext& node) {
  const Encoding output = output_encoding(node);
  std::vector<Value> parts{requantized({node, 0}, output)};
  for (int i = 1; i < node.input_count(); ++i) parts.push_back(requantized({node, i}, output));
  return parts;
}

Results concatenation(const NodeContext& node) {
  const Value y = concat(parts_of(node), node.integer("axis", 0));
  return output_encoding(node).is_quantized() && activation_of(node) != Activation::none
             ? ops::within_levels(y, output_levels(node))
             : activated(y, activation_of(node));
}

Results pack(const NodeContext& node) {
  return ops::stack(parts_of(node), node.integer("axis", 0));
}

Results unpack(const NodeContext& node) {
  const int64_t axis = node.integer("axis", 0);
  require(node.input(0).dim(axis) == node.output_count(), "cannot unpack axis {} of {} into {}",
          axis, node.input(0).shape(), node.output_count());
  return ops::unstack(node.input(0), axis);
}

Results split(const NodeContext& node) {
  return ops::split(node.input(1), fetch_integer(node.input(0)), node.output_count());
}

/// One of the sizes may be -1, for the rest.
Results split_v(const NodeContext& node) {
  const Value x = node.input(0);
  const int64_t axis = fetch_integer(node.input(2));
  std::vector<int64_t> sizes = node.input(1).fetch().to_ints();
  int64_t given = 0;
  for (const int64_t size : sizes) given = checked_add(given, std::max<int64_t>(size, 0));
  std::ranges::replace(sizes, -1, x.dim(axis) - given);
  return ops::split(x, axis, sizes);
}

Results slice_of(const NodeContext& node) {
  const Value x = node.input(0);
  const Dims starts = fetch_dims(node.input(1));
  Shape shape = fetch_dims(node.input(2));
  require(starts.size() == x.rank() && shape.size() == x.rank(),
          "expected a start and a size for each axis of {}, got {} and {}", x.shape(), starts,
          shape);
  for (int axis = 0; axis < x.rank(); ++axis) {
    require(starts[axis] >= 0, "expected starts of 0 or more, got {}", starts);
    if (shape[axis] == -1) shape[axis] = x.dim(axis) - starts[axis];
  }
  return slice(x, starts, shape, Dims::filled(x.rank(), 1));
}

Results strided_slice(const NodeContext& node) {
  const Dims begin = fetch_dims(node.input(1));
  Dims end = fetch_dims(node.input(2));
  const Dims strides = fetch_dims(node.input(3));
  require(end.size() == begin.size() && strides.size() == begin.size(),
          "expected as many ends and strides as starts, got {}, {} and {}", end, strides, begin);
  for (int i = 0; node.flag("offset") && i < end.size(); ++i) {
    end[i] = checked_add(end[i], begin[i]);
  }
  const auto mask = [&](std::string_view name) { return node.integer(name, 0); };
  return ops::masked_slice(
      node.input(0), {begin, end, strides, mask("begin_mask"), mask("end_mask"),
                      mask("ellipsis_mask"), mask("new_axis_mask"), mask("shrink_axis_mask")});
}

/// The amounts before and after each axis of `x`, from the `pairs` for the axes from `first` on.
std::array<Dims, 2> margins(Value x, Value pairs, int first, int64_t sign = 1) {
  const std::vector<int64_t> amounts = pairs.fetch().to_ints();
  require(pairs.rank() == 2 && pairs.dim(1) == 2 && first + pairs.dim(0) <= x.rank(),
          "expected a pair of amounts for each axis of {}, got shape {}", x.shape(), pairs.shape());
  std::array sides{Dims::filled(x.rank(), 0), Dims::filled(x.rank(), 0)};
  for (int i = 0; i < std::ssize(amounts); ++i) {
    require(amounts[i] >= 0, "expected amounts of 0 or more, got {}", amounts[i]);
    sides[i % 2][first + i / 2] = sign * amounts[i];
  }
  return sides;
}

/// Input 0 with `fill` around it, or else with what stands for zero.
Value surrounded(const NodeContext& node, Value pairs, int first, Value fill) {
  const Operand x(node, 0);
  const auto [low, high] = margins(x.value, pairs, first);
  fill = fill ? reshape(fill, {}) : scalar_like(x.value, x.is_quantized() ? x.zero() : 0);
  return ops::pad(x.value, low, high, ops::PadMode::constant, fill);
}

Results pad_with(const NodeContext& node) {
  return surrounded(node, node.input(1), 0, node.optional(2));
}

Results mirror_pad(const NodeContext& node) {
  const auto [low, high] = margins(node.input(0), node.input(1), 0);
  return ops::pad(node.input(0), low, high,
                  node.flag("symmetric") ? ops::PadMode::symmetric : ops::PadMode::reflect);
}

Dims block_of(const NodeContext& node) {
  const Dims block = fetch_dims(node.input(1));
  require(std::ranges::all_of(block, [](int64_t size) { return size > 0; }),
          "expected positive block sizes, got {}", block);
  return block;
}

Results space_to_batch_nd(const NodeContext& node) {
  return ops::space_to_batch(surrounded(node, node.input(2), 1, {}), block_of(node));
}

Results batch_to_space_nd(const NodeContext& node) {
  const Value y = ops::batch_to_space(node.input(0), block_of(node));
  const auto [low, high] = margins(y, node.input(2), 1, -1);
  return ops::pad(y, low, high, ops::PadMode::constant);
}

template <Value (*function)(Value, int64_t, ops::BlockOrder)>
Results by_blocks(const NodeContext& node) {
  return ops::channels_last(function(ops::channels_first(node.input(0)),
                                     node.integer("block_size", 0), ops::BlockOrder::blocks_first));
}

Results dilate(const NodeContext& node) {
  const Value x = node.input(0);
  const Dims none = Dims::filled(x.rank(), 0);
  return pad(x, reshape(node.input(2), {}), none, none, fetch_dims(node.input(1)));
}

/// A wider type takes up the last axis, and a narrower one adds an axis.
Results reinterpret(const NodeContext& node) {
  const Value x = node.input(0);
  const DType dtype = output_encoding(node).dtype;
  const int64_t from = size_of(x.dtype()), to = size_of(dtype);
  if (from == to) return bitcast(x, dtype);
  const auto unsigned_of = [](int64_t size) {
    return size == 1 ? DType::u8 : size == 2 ? DType::u16 : size == 4 ? DType::u32 : DType::u64;
  };
  const Value bits = bitcast(x, unsigned_of(from));
  const int64_t narrow = std::min(from, to), wide = std::max(from, to);
  const Value shifts = cast(iota(node.program(), wide / narrow), unsigned_of(wide)) *
                       static_cast<double>(8 * narrow);
  if (from > to) {
    const Value parts = combine(ScalarFn::shift_right, ops::unsqueeze(bits, {-1}), shifts);
    return bitcast(cast(parts, unsigned_of(to)), dtype);
  }
  require(x.dim(-1) == shifts.size(), "cannot view {} as {}", x.type(), dtype);
  const Value parts = combine(ScalarFn::shift_left, cast(bits, unsigned_of(to)), shifts);
  return bitcast(ops::squeeze(reduce(ScalarFn::add, parts, {-1}), {-1}), dtype);
}

constexpr auto movement_table = std::to_array<Operator>({
    {"BATCH_TO_SPACE_ND", "", batch_to_space_nd},
    {"BITCAST", "", reinterpret},
    {"BROADCAST_TO", "", by_list<broadcast>},
    {"CONCATENATION", "axis:i32 activation:i8", concatenation},
    {"DENSIFY", "", densify},
    {"DEPTH_TO_SPACE", "block_size:i32", by_blocks<ops::depth_to_space>},
    {"DILATE", "", dilate},
    {"EXPAND_DIMS", "", expand_dims},
    {"MIRROR_PAD", "symmetric:i8", mirror_pad},
    {"PACK", "count:unused axis:i32", pack},
    {"PAD", "", pad_with},
    {"PADV2", "", pad_with},
    {"RESHAPE", "new_shape:[i32]", reshape_to},
    {"REVERSE_V2", "", by_list<ops::flip>},
    {"SLICE", "", slice_of},
    {"SPACE_TO_BATCH_ND", "", space_to_batch_nd},
    {"SPACE_TO_DEPTH", "block_size:i32", by_blocks<ops::space_to_depth>},
    {"SPLIT", "", split},
    {"SPLIT_V", "", split_v},
    {"SQUEEZE", "axes:[i32]", squeeze},
    {"STRIDED_SLICE",
     "begin_mask:i32 end_mask:i32 ellipsis_mask:i32 new_axis_mask:i32 shrink_axis_mask:i32 "
     "offset:i8",
     strided_slice},
    {"TILE", "", by_list<ops::tile>},
    {"TRANSPOSE", "", by_list<transpose>},
    {"UNPACK", "count:unused axis:i32", unpack},
});

}  // namespace

std::span<const Operator> movement_operators() { return movement_table; }

}  // namespace foveal::tflite
