#include "ops/pooling.h"

#include <algorithm>
#include <utility>

#include "ops/composites.h"
#include "ops/elementwise.h"
#include "ops/geometry.h"
#include "ops/movement.h"

namespace foveal::ops {
namespace {

/// `window`, with the overhang as more padding.
Window covering(Value x, Window window, bool ceil_mode) {
  if (!ceil_mode) return window;
  for (int axis = 1; WindowAxis & along : window) {
    const int64_t extent = x.dim(axis++);
    WindowAxis reaching = along;
    reaching.pad_high += along.stride - 1;
    int64_t last_start = (reaching.positions(extent) - 1) * along.stride - along.pad_low;
    if (last_start >= extent) last_start -= along.stride;
    const int64_t needed = std::max<int64_t>(last_start + along.span() - extent, 0);
    // Padding that already gives these windows stays as it is, and so stays symmetric.
    if (along.pad_high < needed || along.pad_high >= needed + along.stride) along.pad_high = needed;
  }
  return window;
}

/// How many taps of each of `count` windows lie from `begin` up to `end`.
std::vector<int64_t> taps_within(const WindowAxis& along, int64_t count, int64_t begin,
                                 int64_t end) {
  std::vector<int64_t> taps(count);
  for (int64_t i = 0; i < count; ++i) {
    const int64_t start = i * along.stride - along.pad_low;
    const auto taps_before = [&](int64_t edge) {
      return std::min(ceil_div(std::max<int64_t>(edge - start, 0), along.dilation), along.size);
    };
    taps[i] = taps_before(end) - taps_before(begin);
  }
  return taps;
}

}  // namespace

Value max_pool(Value x, const Window& window, bool ceil_mode) {
  return pool(ScalarFn::max, x, covering(x, window, ceil_mode));
}

Value max_pool_winners(Value x, Value labels, const Window& window, bool ceil_mode) {
  const Window covered = covering(x, window, ceil_mode);
  const Value maxima = pool(ScalarFn::max, x, covered);
  const Dims taps = Dims::range(x.rank(), 2 * x.rank() - 2);
  const Value values = padded_windows(x, scalar_like(x, 0), covered);
  const Value is_maximum = equal(values, unsqueeze(maxima, taps));
  const Value none = scalar_like(labels, highest_value(labels.dtype()));
  const Value is_winner = is_maximum | is_nan(values);
  const Value candidates = select(is_winner, padded_windows(labels, none, covered), none);
  return squeeze(reduce(ScalarFn::min, candidates, taps), taps);
}

Value avg_pool(Value x, const Window& window, bool ceil_mode, bool count_padding) {
  const Value sums = pool(ScalarFn::add, widen(x), covering(x, window, ceil_mode));
  if (sums.size() == 0) return cast(sums, x.dtype());
  Value counts = scalar_like(sums, 1);
  for (int axis = 1; const WindowAxis& along : window) {
    std::vector<int64_t> taps =
        taps_within(along, sums.dim(axis), count_padding ? -along.pad_low : 0,
                    x.dim(axis) + (count_padding ? along.pad_high : 0));
    if (std::ranges::count(taps, taps.front()) == std::ssize(taps)) taps.resize(1);
    const Shape shape = Dims::filled(x.rank(), 1).with(axis++, std::ssize(taps));
    counts = counts * x.program().constant(Tensor::of(shape, taps).converted(sums.dtype()));
  }
  return cast(sums / counts, x.dtype());
}

Value lp_pool(Value x, const Window& window, bool ceil_mode, double p) {
  require(p > 0, "expected a positive p, got {}", p);
  const Value wide = widen_to_float(x);
  const Value powers = pow(abs(wide), scalar_like(wide, p));
  const Value sums = pool(ScalarFn::add, powers, covering(x, window, ceil_mode));
  return cast(p == 2 ? sqrt(sums) : pow(sums, scalar_like(wide, 1 / p)), x.dtype());
}

Value max_unpool(Value x, Value indices, const Shape& shape) {
  require(indices.shape() == x.shape(), "expected indices of shape {}, got {}", x.shape(),
          indices.shape());
  const Value empty = reshape(zeros(x.program(), {x.dtype(), shape}), {shape.product()});
  const Value places = reshape(indices, {x.size()});
  return reshape(scatter(empty, places, reshape(x, {x.size()})), shape);
}

Value spatial_pyramid_pool(Value x, int64_t levels, bool takes_mean) {
  std::vector<Value> parts;
  for (int64_t bins = 1; std::ssize(parts) < levels; bins *= 2) {
    Window window;
    for (const int64_t extent : {x.dim(1), x.dim(2)}) {
      const int64_t size = ceil_div(extent, bins);
      const int64_t padding = size * bins - extent;
      const int64_t low = (padding + 1) / 2;
      require(low < size, "an extent of {} does not fill {} bins", extent, bins);
      window.push_back({.size = size, .stride = size, .pad_low = low, .pad_high = padding - low});
    }
    const Value level = takes_mean ? avg_pool(x, window, false, true) : max_pool(x, window, false);
    parts.push_back(flatten(channels_first(level), 1));
  }
  return concat(parts, 1);
}

}  // namespace foveal::ops
