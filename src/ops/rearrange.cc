#include "ops/rearrange.h"

#include <algorithm>
#include <bit>

#include "ops/movement.h"

namespace foveal::ops {
namespace {

Shape after_blocks(Value x, const Dims& block) {
  require(x.rank() > block.size(), "expected a batch axis and {} spatial ones, got {}",
          block.size(), x.shape());
  return x.shape().slice(1 + block.size(), x.rank());
}

/// From [N, cells, offsets, cells, offsets..., rest] to [offsets..., N, cells..., rest].
Dims offsets_first(int axes) {
  Dims offsets, cells;
  for (int axis = 0; axis < axes; ++axis) {
    cells.push_back(1 + 2 * axis);
    offsets.push_back(2 + 2 * axis);
  }
  return offsets + Dims{0} + cells + Dims{1 + 2 * axes};
}

}  // namespace

Value repeat_each(Value x, int axis, int64_t times) {
  const Value raised = unsqueeze(x, {axis + 1});
  const Value copies = broadcast(raised, raised.shape().with(axis + 1, times));
  return reshape(copies, x.shape().with(axis, x.dim(axis) * times));
}

Value masked_slice(Value x, const MaskedSlice& slicing) {
  const int count = slicing.begin.size();
  const auto is_set = [](int64_t mask, int entry) { return ((mask >> entry) & 1) != 0; };
  int indexed = 0;
  for (int i = 0; i < count; ++i)
    indexed += is_set(slicing.ellipsis_mask | slicing.new_axis_mask, i) ? 0 : 1;
  require(indexed <= x.rank(), "cannot slice {} axes of {}", indexed, x.shape());
  require(std::popcount(static_cast<uint64_t>(slicing.ellipsis_mask)) <= 1,
          "ellipsis_mask: expected at most one bit, got {}", slicing.ellipsis_mask);
  const int unlisted = x.rank() - indexed;
  for (int i = 0, axis = 0; i < count; ++i) {
    const int64_t step = slicing.strides[i];
    if (is_set(slicing.ellipsis_mask, i)) {
      axis += unlisted;
    } else if (is_set(slicing.new_axis_mask, i)) {
      x = unsqueeze(x, {axis++});
    } else if (is_set(slicing.shrink_axis_mask, i)) {
      x = take(x, axis, slicing.begin[i]);
    } else {
      const int64_t first = step > 0 ? 0 : INT64_MAX;
      const int64_t last = step > 0 ? INT64_MAX : INT64_MIN;
      // Going backwards from before the first element gives nothing.
      const bool starts_outside =
          step < 0 && !is_set(slicing.begin_mask, i) && slicing.begin[i] < -x.dim(axis);
      x = starts_outside
              ? slice(x, axis, 0, 0)
              : strided_slice(x, axis, is_set(slicing.begin_mask, i) ? first : slicing.begin[i],
                              is_set(slicing.end_mask, i) ? last : slicing.end[i], step);
      ++axis;
    }
  }
  return x;
}

Value space_to_batch(Value x, const Dims& block) {
  const Shape rest = after_blocks(x, block);
  Shape spread{x.dim(0)};
  Shape shape{checked_mul(x.dim(0), block.product())};
  for (int axis = 1; const int64_t size : block) {
    require(x.dim(axis) % size == 0, "{} does not divide into blocks of {}", x.shape(), block);
    shape.push_back(x.dim(axis++) / size);
    spread = spread + Shape{shape.back(), size};
  }
  return reshape(transpose(reshape(x, spread + Shape{rest.product()}), offsets_first(block.size())),
                 shape + rest);
}

Value batch_to_space(Value x, const Dims& block) {
  const Shape rest = after_blocks(x, block);
  require(x.dim(0) % block.product() == 0, "a batch of {} does not divide into blocks of {}",
          x.dim(0), block);
  Shape shape = x.shape().slice(0, 1 + block.size()).with(0, x.dim(0) / block.product());
  const Value spread = reshape(x, block + shape + Shape{rest.product()});
  for (int axis = 1; const int64_t size : block) {
    shape[axis] = checked_mul(shape[axis], size);
    ++axis;
  }
  return reshape(transpose(spread, inverse_permutation(offsets_first(block.size()))), shape + rest);
}

Value channel_shuffle(Value x, int axis, int64_t groups, int64_t subgroups) {
  const int64_t runs = checked_mul(groups, subgroups);
  require(x.size() == 0 || x.dim(axis) % runs == 0,
          "{} channels do not divide into {} groups of {} subgroups", x.dim(axis), groups,
          subgroups);
  if (x.size() == 0) return x;
  const int64_t before = x.shape().slice(0, axis).product();
  return reshape(swap_axes(reshape(x, {before, groups, subgroups, x.size() / before / runs}), 1, 2),
                 x.shape());
}

Value reorg(Value x, int64_t stride) {
  const int64_t area = checked_mul(stride, stride);
  require(x.rank() == 4 && x.dim(1) % area == 0 && x.dim(2) % stride == 0 && x.dim(3) % stride == 0,
          "expected [N, C, H, W] that a stride of {} divides, and twice so for C, got {}", stride,
          x.shape());
  const int64_t n = x.dim(0), c = x.dim(1), h = x.dim(2), w = x.dim(3);
  const Value spread = reshape(x, {n, c / area, h * stride, w * stride});
  return reshape(space_to_depth(spread, stride, BlockOrder::blocks_first),
                 {n, c * area, h / stride, w / stride});
}

Value splice(Value x, std::span<const int64_t> offsets) {
  const int64_t steps = x.dim(1);
  const int64_t before = -std::clamp<int64_t>(std::ranges::min(offsets), -steps, 0);
  const int64_t after = std::clamp<int64_t>(std::ranges::max(offsets), 0, steps);
  const int64_t frames = std::max<int64_t>(steps - before - after, 0);
  std::vector<Value> parts;
  for (const int64_t offset : offsets) {
    const int64_t first = frames > 0 ? before + offset : 0;
    parts.push_back(slice(x, 1, first, first + frames));
  }
  return concat(parts, 2);
}

}  // namespace foveal::ops
