#pragma once

#include "ir/primitives.h"

/// The windows and layouts of convolutions and pools.
namespace foveal::ops {

/// Pads so that the window takes ceil(extent / stride) places. An odd total has its larger half at
/// the end if `more_at_end`.
void pad_to_same(WindowAxis& along, int64_t extent, bool more_at_end);
/// Pads so that the transposed convolution of `extent`, with `extra` at its end, gives `wanted`.
void cut_transposed(WindowAxis& along, int64_t extent, int64_t wanted, int64_t extra,
                    bool more_at_end);

/// [N, spatial..., C] as [N, positions..., C, window...], with `fill` as the padding.
Value padded_windows(Value x, Value fill, Window window);

/// Convolution weights [K, C / groups, window...] as [window..., C / groups, K].
Value window_first(Value weights);

/// A vector of C values, shaped to broadcast over [N, C, spatial...] of `rank` axes.
Value per_channel(Value values, int rank);

}  // namespace foveal::ops
