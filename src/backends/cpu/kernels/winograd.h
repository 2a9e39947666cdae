#pragma once

#include "backends/cpu/kernels/window.h"

/// The transforms of Winograd's F(n x n, 3 x 3), for n of 2 or 4. A tile of n x n outputs comes
/// from (n + 2)^2 products in place of 9 n^2; each of those points is a matrix product over the
/// channels.
namespace foveal::cpu {

/// Tiles are counted along the rows of the output. Point p of tile t lies at
/// data + p * point_stride + (t - tiles.begin) * tile_stride, padded to whole vectors.
struct WinogradTiles {
  int size;  ///< n
  int64_t across;
  Range tiles;
  float* data;
  int64_t point_stride;
  int64_t tile_stride;
};

void winograd_input(const Image<const float>& input, int64_t pad_top, int64_t pad_left,
                    const WinogradTiles& points);

void winograd_output(const WinogradTiles& points, const Image<float>& output,
                     const Epilogue& epilogue);

/// From 9 planes of `count` floats, a multiple of the vector size, to (n + 2)^2 planes that lie
/// `point_stride` apart.
void winograd_weights(int size, const float* taps, int64_t count, float* points,
                      int64_t point_stride);

}  // namespace foveal::cpu
