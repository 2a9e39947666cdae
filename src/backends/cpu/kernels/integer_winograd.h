#pragma once

#include "backends/cpu/kernels/integer_window.h"

/// Winograd's F(2x2, 3x3) in integers, for CPUs and weights that multiply in 16 bits anyway. With
/// the weights' transform doubled on each axis, everything is a whole number and the sums come out
/// exactly four times too large.
namespace foveal::cpu {

inline constexpr int integer_winograd_points = 16;
/// With more, four times a sum could overflow.
inline constexpr int64_t most_winograd_channels = 896;

/// From the 4 x 4 pixels at (`top`, `left`), less their zero point, which is made unsigned. Both
/// transforms write whole vectors.
void transform_byte_tile(const Image<const uint8_t>& input, bool is_signed, int32_t zero,
                         int64_t top, int64_t left, int16_t* points, int64_t point_stride);

/// To the sums of 2 x 2 pixels, `stride` apart, with the bias if there is one.
void transform_sum_tile(const int32_t* points, int64_t point_stride, const int32_t* bias,
                        int64_t channels, int32_t* sums, int64_t stride);

}  // namespace foveal::cpu
