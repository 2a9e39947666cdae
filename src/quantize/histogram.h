#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "quantize/options.h"

namespace foveal::quantizer {

/// real = (integer - zero_point) * scale, for the integers of `dtype`.
struct Grid {
  DType dtype;
  float scale;
  int zero_point;

  double lowest() const { return (lowest_value(dtype) - zero_point) * scale; }
  double highest() const { return (highest_value(dtype) - zero_point) * scale; }
};

/// Counts floats by their leading bits. So it needs no range beforehand, and one pass will do, and
/// it is as fine for the bulk of a tensor however far its outliers lie.
class Histogram {
 public:
  void add(std::span<const float> values);
  bool is_finite() const;
  /// For uint8 it spans the range, and for int8 it is symmetric. Zero is always on it.
  Grid grid(const Options& options) const;

 private:
  std::vector<int64_t> counts_;
  float least_ = 0, most_ = 0;
};

}  // namespace foveal::quantizer
