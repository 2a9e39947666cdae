#include "passes/phases.h"

#include <algorithm>

namespace foveal {

bool is_spread(const prim::Conv& conv) {
  return std::ranges::any_of(conv.window,
                             [](const WindowAxis& axis) { return axis.input_dilation > 1; });
}

bool has_phases(const prim::Conv& conv) {
  return is_spread(conv) &&
         std::ranges::all_of(conv.window, [](const WindowAxis& axis) { return axis.stride == 1; });
}

Value Phases::woven() const {
  const int axes = counts.size();
  const Shape positions = channels.shape().slice(0, axes + 1);
  const Value split =
      reshape(channels, positions + Shape{groups} + counts + Shape{shape.back() / groups});
  Dims order{0};
  Shape whole = shape;
  for (int axis = 1; axis <= axes; ++axis) {
    order = order + Dims{axis, axes + 1 + axis};
    whole[axis] = positions[axis] * counts[axis - 1];
  }
  const Value joined = reshape(transpose(split, order + Dims{axes + 1, 2 * axes + 2}), whole);
  return slice(joined, Dims{0} + skipped + Dims{0}, shape, Dims::filled(axes + 2, 1));
}

Value Phases::repeated(Value constant) const {
  if (constant.size() == 1) return reshape(constant, {});
  const Value spread = broadcast(reshape(constant, {groups, 1, shape.back() / groups}),
                                 {groups, counts.product(), shape.back() / groups});
  return reshape(spread, Dims::filled(counts.size() + 1, 1) + Shape{spread.size()});
}

Phases phases_of(Value x, Value weights, const prim::Conv& spread, const Shape& shape) {
  const int axes = static_cast<int>(spread.window.size());
  Phases phases{.groups = spread.groups, .shape = shape};
  Window window(axes);
  // One more tap, of zeros, for the phases that have fewer taps than others.
  weights = pad(weights, scalar_like(weights, 0), Dims::filled(axes + 2, 0),
                Dims::filled(axes, 1) + Dims{0, 0});
  Shape taps;
  Dims tap_axes;
  Dims phase_axes;
  for (int axis = 0; axis < axes; ++axis) {
    const WindowAxis& along = spread.window[axis];
    const int64_t count = along.input_dilation;
    const int64_t reach = along.span() - 1;
    const int64_t skipped = ((reach - along.pad_low) % count + count) % count;
    const int64_t size = reach / count + 1;
    const int64_t pad_low = size - 1 - (reach - along.pad_low - skipped) / count;
    const int64_t needed = ceil_div(shape[axis + 1] + skipped, count) + size - 1;
    window[axis] = {.size = size,
                    .pad_low = pad_low,
                    .pad_high = std::max<int64_t>(needed - x.dim(axis + 1) - pad_low, 0)};
    std::vector<int64_t> sources;
    for (int64_t tap = 0; tap < size; ++tap) {
      for (int64_t phase = 0; phase < count; ++phase) {
        const int64_t at = count * (tap - size + 1) + reach - phase;
        sources.push_back(at >= 0 && at % along.dilation == 0 ? at / along.dilation : along.size);
      }
    }
    weights = gather(weights, x.program().constant(Tensor::of({size, count}, sources)), 2 * axis);
    phases.counts.push_back(count);
    phases.skipped.push_back(skipped);
    taps.push_back(size);
    tap_axes.push_back(2 * axis);
    phase_axes.push_back(2 * axis + 1);
  }
  const int64_t depth = weights.dim(-2);
  weights = reshape(weights,
                    weights.shape().with(-1, spread.groups) + Shape{shape.back() / spread.groups});
  weights =
      transpose(weights, tap_axes + Dims{2 * axes, 2 * axes + 1} + phase_axes + Dims{2 * axes + 2});
  weights = reshape(weights, taps + Shape{depth, phases.counts.product() * shape.back()});
  phases.channels = conv(x, weights, window, spread.groups);
  return phases;
}

}  // namespace foveal
