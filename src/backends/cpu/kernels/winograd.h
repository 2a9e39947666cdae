#pragma once

#include "backends/cpu/kernels/window.h"

/// The transforms of Winograd's F(n x n, 3 x 3), for n of 2 or 4. A tile of n x n outputs comes
/// from (n + 2)^2 products in place of 9 n^2; each of those points is a matrix product over the
/// channels.
namespace foveal::cpu {

/// The outputs of a tile: 2 x 2, 4 x 4, or 4 x 1 for a window of 3 x 1.
struct WinogradShape {
  int height;
  int width;

  int taps() const { return width == 1 ? 3 : 9; }
  int points() const { return (height + 2) * (width == 1 ? 1 : width + 2); }
};

/// Tiles are counted along the rows of the output. Point p of tile t lies at
/// data + p * point_stride + (t - tiles.begin) * tile_stride, padded to whole vectors.
struct WinogradTiles {
  int64_t across;
  Range tiles;
  float* data;
  int64_t point_stride;
  int64_t tile_stride;
};

struct WinogradTransforms {
  void (*input)(const Image<const float>& input, int64_t pad_top, int64_t pad_left,
                const WinogradTiles& points);
  void (*output)(const WinogradTiles& points, const Image<float>& output, const Epilogue& epilogue);
  /// From a plane of `count` floats, a multiple of the vector size, for each tap, to one for each
  /// point.
  void (*weights)(const float* taps, int64_t count, float* points, int64_t point_stride);
};

const WinogradTransforms& winograd_transforms(WinogradShape shape);

// The adjoints of the transforms of 4 x 4 tiles: that of the output, and for `count` floats of each
// point, that of the weights.
void winograd_cotangent_points(const Image<const float>& cotangent, const WinogradTiles& points);
void winograd_tap_gradients(const float* points, int64_t point_stride, int64_t count, float* taps,
                            int64_t tap_stride);

}  // namespace foveal::cpu
