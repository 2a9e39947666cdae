#pragma once

#include "ir/primitives.h"

/// Pools over [N, spatial..., C]. With `ceil_mode`, a last window may overhang the padding, if it
/// starts before the input ends.
namespace foveal::ops {

Value max_pool(Value x, const Window& window, bool ceil_mode);
/// The least of the `labels`, which broadcast to `x`, among each window's maxima.
Value max_pool_winners(Value x, Value labels, const Window& window, bool ceil_mode);
/// The divisor counts the padding if `count_padding`, and never an overhang.
Value avg_pool(Value x, const Window& window, bool ceil_mode, bool count_padding);
Value lp_pool(Value x, const Window& window, bool ceil_mode, double p);

/// [N, C * (4^levels - 1) / 3], from [N, H, W, C]: level l has 2^l bins a side, and lists each
/// channel's bins in turn. The mean counts the padding.
Value spatial_pyramid_pool(Value x, int64_t levels, bool takes_mean);

/// Zeros of `shape`, with each element of `x` at the row-major position that `indices` gives it.
Value max_unpool(Value x, Value indices, const Shape& shape);

}  // namespace foveal::ops
