#pragma once

#include <span>
#include <vector>

#include "ir/primitives.h"

/// Operators that rearrange elements. Axes may be negative.
namespace foveal::ops {

/// `axes` counted from the start, in the same order. One that repeats is an error.
Dims checked_axes(const Dims& axes, int rank);

/// `shape`, with its one extent of -1, if any, chosen to hold `size` elements.
Shape inferred_shape(Shape shape, int64_t size);
/// A matrix: the axes before `axis` make its rows, and the rest its columns.
Value flatten(Value x, int64_t axis);
/// The axes from `axis` on as one.
Value merge_from(Value x, int64_t axis);
/// Removes `axes`, which have extent 1.
Value squeeze(Value x, const Dims& axes);
/// Inserts axes of extent 1, which are `axes` of the result.
Value unsqueeze(Value x, const Dims& axes);
/// Axis `from` becomes axis `to`, and the others keep their order.
Value move_axis(Value x, int64_t from, int64_t to);
Value swap_axes(Value x, int64_t a, int64_t b);
/// [N, C, spatial...] as [N, spatial..., C], and back.
Value channels_last(Value x);
Value channels_first(Value x);

/// Element `index` of `axis`, without that axis.
Value take(Value x, int64_t axis, int64_t index);
/// As Python's x[begin:end:step] on one axis: negative bounds count from the end, and both clamp.
Value strided_slice(Value x, int64_t axis, int64_t begin, int64_t end, int64_t step);
Value flip(Value x, const Dims& axes);
std::vector<Value> split(Value x, int64_t axis, std::span<const int64_t> sizes);
/// Into `count` equal parts.
std::vector<Value> split(Value x, int64_t axis, int64_t count);
/// Into parts of `size`, of which the last may be shorter.
std::vector<Value> split_every(Value x, int64_t axis, int64_t size);
Value stack(std::span<const Value> parts, int64_t axis);
std::vector<Value> unstack(Value x, int64_t axis);
Value tile(Value x, const Dims& repeats);

/// Both `reflect` and `symmetric` mirror; only the second repeats the element at the border.
enum class PadMode : uint8_t { constant, reflect, symmetric, edge, wrap };
/// Negative amounts crop. `fill` is for the constant mode; left out, it is zero.
Value pad(Value x, const Dims& low, const Dims& high, PadMode mode, Value fill = {});
/// Which element of `extent` stands at `index`, which may lie outside them.
int64_t padding_source(int64_t index, int64_t extent, PadMode mode);

/// Whether a block's offsets or the channels vary more slowly along the deep axis.
enum class BlockOrder : uint8_t { blocks_first, channels_first };
/// On [N, C, H, W].
Value depth_to_space(Value x, int64_t block, BlockOrder order);
Value space_to_depth(Value x, int64_t block, BlockOrder order);

Value full(Program& program, const Type& type, double value);
/// Of any type; strings are empty.
Value zeros(Program& program, const Type& type);
/// 0, 1, ... as int64 along `axis` of a tensor with `rank` axes, whose other extents are 1.
Value positions(Program& program, int64_t count, int axis, int rank);

}  // namespace foveal::ops
