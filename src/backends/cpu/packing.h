#pragma once

#include <functional>

#include "backends/cpu/kernels/packed_matrix.h"
#include "backends/cpu/kernels/winograd.h"
#include "core/hash.h"
#include "core/thread_pool.h"
#include "ir/layout.h"

namespace foveal::cpu {

/// Float32 weights, [taps..., channels, filters], wherever they lie and at any alignment.
struct WeightView {
  const std::byte* data;
  Layout layout;                  ///< Its offset is already in `data`.
  const float* scales = nullptr;  ///< For each filter, if there are any.
  Share share = {};               ///< The part to pack, for a packing that `splits`.
};

/// How to arrange weights for a kernel.
struct Packing {
  Fingerprint format;
  int64_t floats;
  int64_t scratch_floats;
  std::function<void(const WeightView& weights, float* packed, float* scratch)> fill;
  bool splits = false;
  /// A kernel follows them unchecked, so they are never taken from the cache on disk.
  bool holds_offsets = false;
};

/// One matrix for each of `groups` runs of filters, with taps and channels as its rows. If the
/// format has n rows more than those, they are cut into n runs and each is followed by zeros.
Packing matrix_packing(const MatrixFormat& format, int64_t groups);

/// One matrix for each point of a Winograd tile.
Packing winograd_packing(const MatrixFormat& format, WinogradShape shape);

/// As `WindowJob` wants them, from [rows, columns, channels in a group, filters].
Packing window_packing(const Shape& shape);

/// Packs columns of a plain [depth, columns] matrix, from the start of a panel, without scratch.
void pack_columns(const float* source, int64_t row_stride, int64_t column_stride,
                  const MatrixFormat& format, float* packed);

}  // namespace foveal::cpu
