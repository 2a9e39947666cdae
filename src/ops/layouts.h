#pragma once

#include <cstdint>

#include "ir/program.h"

/// Between plain layouts and the blocked ones of accelerators. Channels come in blocks of C0, and
/// whatever fills up a block is zero.
namespace foveal::ops {

/// The order of four axes. N, or K, counts the images of a batch or the filters of a convolution.
enum class PlainLayout : uint8_t { nchw, nhwc, hwck, chwk };

/// C0 for all but a first layer.
int64_t usual_block(DType dtype);

/// [N, ceil(C / C0), H, W, C0].
Value to_channel_blocks(Value x, PlainLayout layout, int64_t block);
Value from_channel_blocks(Value blocks, PlainLayout layout, int64_t channels);

/// [ceil(C / C0) * H * W, ceil(K / 16), 16, C0]. With groups, C counts the channels of one. The
/// fewest groups that fill whole tiles, or else all, then go along the diagonal of one filter bank,
/// and the banks follow each other along the first axis.
Value to_weight_tiles(Value weights, PlainLayout layout, int64_t block, int64_t groups);
/// `shape` is that of the result.
Value from_weight_tiles(Value tiles, PlainLayout layout, const Shape& shape, int64_t groups);

}  // namespace foveal::ops
