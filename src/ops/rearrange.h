#pragma once

#include <span>

#include "ir/primitives.h"

/// Rearrangements that take several views.
namespace foveal::ops {

/// Each element comes `times` times in a row, along an `axis` that is not negative.
Value repeat_each(Value x, int axis, int64_t times);

/// As in TensorFlow, bit i of a mask concerns entry i of the lists.
struct MaskedSlice {
  Dims begin, end, strides;
  int64_t begin_mask, end_mask, ellipsis_mask, new_axis_mask, shrink_axis_mask;
};
Value masked_slice(Value x, const MaskedSlice& slicing);

/// On [N, spatial..., rest...], with a block size for each spatial axis. In the batch axis, the
/// offset within a block varies more slowly than the sample.
Value space_to_batch(Value x, const Dims& block);
Value batch_to_space(Value x, const Dims& block);

/// Views `axis` as [groups, subgroups, rest], and swaps the first two.
Value channel_shuffle(Value x, int axis, int64_t groups, int64_t subgroups);
/// Darknet's, on [N, C, H, W].
Value reorg(Value x, int64_t stride);
/// From [B, T, D], the frames at the `offsets` from each frame that has them all, side by side.
Value splice(Value x, std::span<const int64_t> offsets);

}  // namespace foveal::ops
