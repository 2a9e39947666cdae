#include "ops/movement.h"

#include <algorithm>
#include <utility>

#include "core/limits.h"

namespace foveal::ops {
namespace {

/// The padding from `begin` up to `end`, as a view. It must not turn round or start again.
Value margin(Value x, int axis, int64_t begin, int64_t end, PadMode mode) {
  const int64_t first = padding_source(begin, x.dim(axis), mode);
  const Shape shape = x.shape().with(axis, end - begin);
  if (mode == PadMode::edge) return broadcast(slice(x, axis, first, first + 1), shape);
  return slice(x, Dims::filled(x.rank(), 0).with(axis, first), shape,
               Dims::filled(x.rank(), 1).with(axis, mode == PadMode::wrap ? 1 : -1));
}

Value pad_from_within(Value x, int axis, int64_t low, int64_t high, PadMode mode) {
  if (low == 0 && high == 0) return x;
  const int64_t extent = x.dim(axis);
  require(extent > 0, "cannot pad the empty axis {} with its own elements", axis);
  const int64_t count = checked_add(checked_add(low, high), extent);
  Type{x.dtype(), x.shape().with(axis, count)}.check();
  if (mode == PadMode::edge || std::max(low, high) < extent) {
    return concat(
        {{margin(x, axis, -low, 0, mode), x, margin(x, axis, extent, extent + high, mode)}}, axis);
  }
  const Tensor indices({DType::i64, {count}});
  for (int64_t at = -low; int64_t& index : indices.elements<int64_t>()) {
    index = padding_source(at++, extent, mode);
  }
  return gather(x, x.program().constant(indices), axis);
}

/// Parts of an empty tensor take no steps, so they are counted here.
void check_part_count(int64_t count) {
  require(count <= limits::steps, "{} parts are past the limit of {}", count, limits::steps);
}

void require_blocks(Value x, int64_t block) {
  require(x.rank() == 4, "expected [N, C, H, W], got {}", x.shape());
  require(block > 0, "expected a positive block size, got {}", block);
}

}  // namespace

int64_t padding_source(int64_t index, int64_t extent, PadMode mode) {
  if (mode == PadMode::edge || extent == 1) return std::clamp<int64_t>(index, 0, extent - 1);
  const int64_t repeated = mode == PadMode::symmetric ? 1 : 0;
  const int64_t period = mode == PadMode::wrap ? extent : 2 * (extent - 1 + repeated);
  const int64_t phase = (index % period + period) % period;
  return phase < extent ? phase : period - repeated - phase;
}

Dims checked_axes(const Dims& axes, int rank) {
  Dims checked;
  for (const int64_t axis : axes) {
    const int along = checked_axis(axis, rank);
    require(!checked.contains(along), "axes {} repeat", axes);
    checked.push_back(along);
  }
  return checked;
}

Shape inferred_shape(Shape shape, int64_t size) {
  const Shape given = shape;
  int64_t* open = std::ranges::find(shape, -1);
  if (open != shape.end()) *open = 1;
  require(std::ranges::all_of(shape, [](int64_t extent) { return extent >= 0; }),
          "expected extents of 0 or more and at most one -1, got {}", given);
  if (open == shape.end()) return shape;
  const int64_t rest = shape.product();
  require(rest > 0 && size % rest == 0, "cannot reshape {} elements to {}", size, given);
  *open = size / rest;
  return shape;
}

Value flatten(Value x, int64_t axis) {
  const int cut = axis == x.rank() ? x.rank() : checked_axis(axis, x.rank());
  return reshape(x, {x.shape().slice(0, cut).product(), x.shape().slice(cut, x.rank()).product()});
}

Value merge_from(Value x, int64_t axis) {
  const int first = checked_axis(axis, x.rank());
  return reshape(x, x.shape().slice(0, first) + Shape{x.shape().slice(first, x.rank()).product()});
}

Value squeeze(Value x, const Dims& axes) {
  const Dims removed = checked_axes(axes, x.rank());
  Shape shape;
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (removed.contains(axis)) {
      require(x.dim(axis) == 1, "cannot squeeze axis {} of {}", axis, x.shape());
    } else {
      shape.push_back(x.dim(axis));
    }
  }
  return reshape(x, shape);
}

Value unsqueeze(Value x, const Dims& axes) {
  Dims added = checked_axes(axes, x.rank() + axes.size());
  std::ranges::sort(added);
  Shape shape = x.shape();
  for (const int64_t axis : added) shape.insert(static_cast<int>(axis), 1);
  return reshape(x, shape);
}

Value move_axis(Value x, int64_t from, int64_t to) {
  const int source = checked_axis(from, x.rank());
  Dims order = Dims::range(0, x.rank());
  order.erase(source);
  order.insert(checked_axis(to, x.rank()), source);
  return transpose(x, order);
}

Value swap_axes(Value x, int64_t a, int64_t b) {
  Dims order = Dims::range(0, x.rank());
  std::swap(order[checked_axis(a, x.rank())], order[checked_axis(b, x.rank())]);
  return transpose(x, order);
}

Value channels_last(Value x) { return move_axis(x, 1, -1); }
Value channels_first(Value x) { return move_axis(x, -1, 1); }

Value take(Value x, int64_t axis, int64_t index) {
  const int64_t at = checked_index(index, x.dim(axis));
  return squeeze(slice(x, axis, at, at + 1), {axis});
}

Value strided_slice(Value x, int64_t axis, int64_t begin, int64_t end, int64_t step) {
  require(step != 0, "expected a step other than 0");
  const int along = checked_axis(axis, x.rank());
  const int64_t extent = x.dim(along);
  if (extent == 0) return x;
  step = std::clamp(step, -extent, extent);
  const auto clamped = [&](int64_t bound, int64_t least) {
    return std::clamp(bound < 0 ? bound + extent : bound, least, step > 0 ? extent : extent - 1);
  };
  const int64_t first = clamped(begin, 0);
  const int64_t distance = step > 0 ? clamped(end, 0) - first : first - clamped(end, -1);
  const int64_t count = ceil_div(std::max<int64_t>(distance, 0), std::abs(step));
  return slice(x, Dims::filled(x.rank(), 0).with(along, first), x.shape().with(along, count),
               Dims::filled(x.rank(), 1).with(along, step));
}

Value flip(Value x, const Dims& axes) {
  for (const int64_t axis : checked_axes(axes, x.rank())) {
    x = strided_slice(x, axis, -1, INT64_MIN, -1);
  }
  return x;
}

std::vector<Value> split(Value x, int64_t axis, std::span<const int64_t> sizes) {
  int64_t total = 0;
  for (const int64_t size : sizes) {
    require(size >= 0, "expected sizes of 0 or more, got {}", size);
    total = checked_add(total, size);
  }
  require(total == x.dim(axis), "expected sizes that add up to {}, got {}", x.dim(axis), total);
  std::vector<Value> parts;
  for (int64_t begin = 0; const int64_t size : sizes) {
    parts.push_back(slice(x, axis, begin, begin + size));
    begin += size;
  }
  return parts;
}

std::vector<Value> split(Value x, int64_t axis, int64_t count) {
  require(count > 0 && count <= limits::steps && x.dim(axis) % count == 0,
          "cannot split {} elements into {} equal parts", x.dim(axis), count);
  return split(x, axis, std::vector<int64_t>(count, x.dim(axis) / count));
}

std::vector<Value> split_every(Value x, int64_t axis, int64_t size) {
  require(size > 0, "expected a positive size, got {}", size);
  check_part_count(ceil_div(x.dim(axis), size));
  std::vector<Value> parts;
  for (int64_t rest = x.dim(axis); rest > 0; rest -= size) {
    const int64_t begin = x.dim(axis) - rest;
    parts.push_back(slice(x, axis, begin, begin + std::min(size, rest)));
  }
  return parts;
}

Value stack(std::span<const Value> parts, int64_t axis) {
  std::vector<Value> raised;
  for (const Value part : parts) raised.push_back(unsqueeze(part, {axis}));
  return concat(raised, axis);
}

std::vector<Value> unstack(Value x, int64_t axis) {
  check_part_count(x.dim(axis));
  std::vector<Value> parts;
  for (int64_t index = 0; index < x.dim(axis); ++index) parts.push_back(take(x, axis, index));
  return parts;
}

Value tile(Value x, const Dims& repeats) {
  require(repeats.size() == x.rank(), "expected {} repeats, got {}", x.rank(), repeats);
  for (int axis = 0; axis < repeats.size(); ++axis) {
    require(repeats[axis] >= 0, "expected repeats of 0 or more, got {}", repeats);
    if (repeats[axis] == 1) continue;
    const Value raised = unsqueeze(x, {axis});
    x = reshape(broadcast(raised, raised.shape().with(axis, repeats[axis])),
                x.shape().with(axis, checked_mul(x.dim(axis), repeats[axis])));
  }
  return x;
}

Value pad(Value x, const Dims& low, const Dims& high, PadMode mode, Value fill) {
  require(low.size() == x.rank() && high.size() == x.rank(),
          "expected padding for {} axes, got {} and {}", x.rank(), low, high);
  Dims before = low;
  Dims after = high;
  for (int axis = 0; axis < low.size(); ++axis) {
    const int64_t extent = x.dim(axis);
    const int64_t padded = checked_add(checked_add(low[axis], high[axis]), extent);
    require(padded >= 0, "padding {} and {} crops more than there is of {}", low, high, x.shape());
    const int64_t begin = -std::clamp<int64_t>(low[axis], -extent, 0);
    const int64_t end = std::max(extent + std::clamp<int64_t>(high[axis], -extent, 0), begin);
    before[axis] = std::clamp<int64_t>(low[axis], 0, padded);
    after[axis] = padded - before[axis] - (end - begin);
    if (end - begin != extent) x = slice(x, axis, begin, end);
    if (mode != PadMode::constant) x = pad_from_within(x, axis, before[axis], after[axis], mode);
  }
  if (mode != PadMode::constant) return x;
  return foveal::pad(x, fill ? fill : zeros(x.program(), {x.dtype(), {}}), before, after);
}

Value depth_to_space(Value x, int64_t block, BlockOrder order) {
  require_blocks(x, block);
  const int64_t area = checked_mul(block, block);
  require(x.dim(1) % area == 0, "{} channels do not divide into blocks of {}", x.dim(1), area);
  const int64_t n = x.dim(0), c = x.dim(1) / area, h = x.dim(2), w = x.dim(3);
  const Value spread = order == BlockOrder::blocks_first
                           ? transpose(reshape(x, {n, block, block, c, h, w}), {0, 3, 4, 1, 5, 2})
                           : transpose(reshape(x, {n, c, block, block, h, w}), {0, 1, 4, 2, 5, 3});
  return reshape(spread, {n, c, h * block, w * block});
}

Value space_to_depth(Value x, int64_t block, BlockOrder order) {
  require_blocks(x, block);
  require(x.dim(2) % block == 0 && x.dim(3) % block == 0, "{} does not divide into blocks of {}",
          x.shape(), block);
  const int64_t n = x.dim(0), c = x.dim(1), h = x.dim(2) / block, w = x.dim(3) / block;
  const Value blocks = reshape(x, {n, c, h, block, w, block});
  const Dims axes =
      order == BlockOrder::blocks_first ? Dims{0, 3, 5, 1, 2, 4} : Dims{0, 1, 3, 5, 2, 4};
  return reshape(transpose(blocks, axes), {n, c * block * block, h, w});
}

Value full(Program& program, const Type& type, double value) {
  type.check();
  return broadcast(program.constant(Tensor::scalar(value, type.dtype)), type.shape);
}

Value zeros(Program& program, const Type& type) {
  type.check();
  return broadcast(program.constant(Tensor::zeros({type.dtype, {}})), type.shape);
}

Value positions(Program& program, int64_t count, int axis, int rank) {
  return reshape(iota(program, count), Dims::filled(rank, 1).with(axis, count));
}

}  // namespace foveal::ops
