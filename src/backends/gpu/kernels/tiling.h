#pragma once

#include "backends/gpu/kernels/target.h"

namespace foveal::gpu {

/// `batches` products of [rows, depth] by [depth, columns].
struct ProductSize {
  int64_t batches;
  int64_t rows;
  int64_t columns;
  int64_t depth;
};

/// A group computes `rows` by `columns` sums, `depth` terms at a step. Each thread holds
/// `thread_rows` by `thread_columns` of them.
struct Tile {
  int rows;
  int columns;
  int depth;
  int thread_rows;
  int thread_columns;

  int threads() const { return rows * columns / (thread_rows * thread_columns); }
};

/// Pads the rows of a tile in shared memory, which spreads a transposing store over the banks.
inline constexpr int tile_padding = 4;

struct Tiling {
  Tile tile;
  bool uses_tensor_cores;
  /// The depth is cut into so many parts of `steps` each, which a second kernel adds up.
  int64_t parts;
  int64_t steps;
};

/// The one that a model of the device expects to be fastest. Nothing is timed.
Tiling choose_tiling(const Target& target, const ProductSize& size, DType dtype);

}  // namespace foveal::gpu
