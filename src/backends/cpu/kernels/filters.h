#pragma once

#include <span>
#include <vector>

#include "ir/scalar.h"

/// The passes of separable filters and of resampling. Each combines the same element of several
/// rows; a pass along a row gets that row at several offsets. No result may overlap a row.
namespace foveal::cpu {

using RowList = std::span<const std::byte* const>;

/// Memory that a later pass needs, which this one asks for as it goes.
struct Later {
  const std::byte* data = nullptr;
  int64_t bytes = 0;
};

/// The least or the greatest, of uint8 or float32. With a `second` result, the first leaves out
/// the last row and the second the first row.
using RowsFolder = void (*)(RowList rows, std::byte* result, std::byte* second, int64_t bytes,
                            Later later);
RowsFolder rows_folder(ScalarFn fn, DType dtype);

/// Likewise of `size` neighbouring pixels of bytes, with fewer loads. It reads 16 bytes more than
/// it writes. Null unless the window is a common one and the row fills a vector.
using NeighbourFolder = void (*)(const std::byte* row, std::byte* result, int64_t bytes,
                                 Later later);
NeighbourFolder neighbour_folder(ScalarFn fn, int64_t size, int64_t channels, int64_t bytes);

/// A weighted sum in float32, between any of that, float16 and uint8, which rounds and saturates.
using RowsWeigher = void (*)(RowList rows, const float* weights, std::byte* result, int64_t count,
                             Later later);
RowsWeigher rows_weigher(DType from, DType to);

/// From bytes to 16 bits, with weights that add up to 256 at most.
void weigh_bytes(RowList rows, const uint16_t* weights, uint16_t* result, int64_t count,
                 Later later);
/// From 16 bits back to bytes, with weights in units of 2^-24.
void weigh_to_bytes(RowList rows, const uint16_t* weights, uint8_t* result, int64_t count,
                    Later later);

/// Resamples a row of floats. The results come in runs of up to a vector, whose first taps all lie
/// within two vectors of the row. Their later taps follow at equal distances.
struct Picks {
  struct Run {
    int64_t source;
    int64_t target;
    int64_t table;
  };

  int64_t count = 0;  ///< Of results.
  int64_t taps = 1;
  int64_t tap_distance = 1;
  bool fits_one_vector = true;
  std::vector<Run> runs;
  /// A table has a vector of int32 offsets from its source, and then of weights for each tap.
  /// With one tap there are no weights.
  const float* tables = nullptr;
};
/// The row must be readable for two vectors past each run's last tap.
using Picker = void (*)(const Picks& picks, const float* row, std::byte* result, Later later);
/// To uint8 or float32.
Picker picker_for(const Picks& picks, DType dtype);

}  // namespace foveal::cpu
