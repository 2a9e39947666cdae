#pragma once

#include "backends/gpu/kernels/tiling.h"
#include "backends/gpu/kernels/writer.h"

namespace foveal::gpu {

/// One operand of a product, as [batch, outer, depth]: outer counts rows on the left, and columns
/// on the right.
struct Factor {
  /// Assigns `targets` the elements from (batch, outer, k) on, along the depth or else the outer
  /// axis. What is padding stays as it is.
  using Fetch =
      std::function<void(KernelWriter&, const Index& batch, const Index& outer, const Index& k,
                         bool along_depth, std::span<const std::string> targets)>;

  int64_t outer;
  int64_t depth;
  /// Neighbours along the depth can be fetched together within stretches of this length.
  int64_t period;
  /// Whether neighbours in memory lie along the depth.
  bool runs_deep;
  Fetch fetch;
  /// Its elements are words of two float16, and `depth` counts those.
  bool is_packed = false;
};

/// A matrix product, or a convolution as one whose left operand is never stored: a row is a pixel's
/// window, and a batch is a group.
struct Factors {
  explicit Factors(StepContext& context);

  /// Makes constant weights float16, each column divided by its largest magnitude so that none
  /// overflows. Gives those as [batches * columns].
  Argument pack_right(StepContext& context);

  /// Where a sum lies in the result.
  Index position(const Index& batch, const Index& row, const Index& column) const {
    return is_grouped ? (row * size.batches + batch) * size.columns + column
                      : (batch * size.rows + row) * size.columns + column;
  }

  ProductSize size;
  bool is_grouped;
  Factor left;
  Factor right;
};

}  // namespace foveal::gpu
