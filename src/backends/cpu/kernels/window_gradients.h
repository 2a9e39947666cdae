#pragma once

#include "backends/cpu/kernels/window.h"

/// The gradients of windows that slide over one image.
namespace foveal::cpu {

/// The forward window. One side is what the kernel writes, and both may be a slice of channels.
template <class Input>
struct WindowGradientJob {
  WindowAxis vertical;
  WindowAxis horizontal;
  Image<Input> input;
  Image<const float> dy;
};

/// Adds what `rows` of dy give to `sums`, [taps, channels].
void add_depthwise_weight_gradient(const WindowGradientJob<const float>& job, Range rows,
                                   float* sums);
/// Writes `rows` of the input's gradient, by dense `weights` of [taps, channels].
void depthwise_data_gradient(const WindowGradientJob<float>& job, Range rows, const float* weights);
/// Writes the whole gradient of an input `x` that lies as the job's does.
void max_pool_gradient(const WindowGradientJob<float>& job, const float* x);

/// Copies the elements `columns` of the windows at `pixels`, counted along the rows of an output
/// that is `width` wide, to rows that are `stride` apart. A window is [taps, channels].
void unfold_windows(const Image<const float>& input, const WindowAxis& vertical,
                    const WindowAxis& horizontal, int64_t width, Range pixels, Range columns,
                    float* target, int64_t stride);

}  // namespace foveal::cpu
