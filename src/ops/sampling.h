#pragma once

#include "ir/primitives.h"

/// Operators that read or write an image [N, C, spatial...] at computed places.
namespace foveal::ops {

enum class SampleMode : uint8_t { linear, nearest, cubic };
/// What lies beyond the image.
enum class Outside : uint8_t { zeros, border, reflection };

/// Reads `x` at the points of `grid` [N, extents..., axes], whose coordinates start with the last
/// axis. -1 and 1 are the centres of the outer pixels if `align_corners`, and otherwise their
/// edges.
Value grid_sample(Value x, Value grid, SampleMode mode, Outside outside, bool align_corners);

/// The grid of `extents` whose points are moved by the matrices `theta` [N, axes, axes + 1].
Value affine_grid(Value theta, const Shape& extents, bool align_corners);

/// A convolution by `weights` [K, C / groups, window...] in which each tap reads linearly at a
/// distance from its place. `offsets` is [N, offset_groups * taps * axes, positions...], and the
/// optional `mask` [N, offset_groups * taps, positions...] scales what is read.
Value deform_conv(Value x, Value weights, Value offsets, Value mask, const Window& window,
                  int64_t groups, int64_t offset_groups);

/// Adds the blocks [N, C * taps, positions] into images of `extents`.
Value col2im(Value blocks, const Shape& extents, const Window& window);

}  // namespace foveal::ops
