#pragma once

#include <vector>

#include "backends/cpu/kernels/integer_window.h"
#include "backends/cpu/packing.h"

namespace foveal::cpu {

/// How the bytes of a layer's weights stand for integers.
struct WeightBytes {
  DType dtype;
  std::vector<int64_t> zeros;  ///< One, or one for each filter.

  /// The bytes of a unit that holds any weight less its zero point, and that this CPU multiplies.
  int64_t unit_bytes() const;
  /// Whether the zero points are of the weights' own type.
  bool has_byte_zeros() const;
};

/// One matrix for each of `groups` runs of filters. Taps and channels are cut into `runs`, and each
/// is followed by zeros up to a whole word.
Packing integer_matrix_packing(const IntegerFormat& format, int64_t groups, int64_t runs,
                               const WeightBytes& bytes);

/// One matrix for each point of a tile, from [3, 3, channels, filters].
Packing integer_winograd_packing(const IntegerFormat& format, const WeightBytes& bytes);

Packing depthwise_packing(const DepthwiseFormat& format, const WeightBytes& bytes);

}  // namespace foveal::cpu
