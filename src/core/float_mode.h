#pragma once

#include <cstdint>

namespace foveal {

/// Sets this thread to round to nearest with no traps, and puts its floating-point control and
/// status back as they were when the scope ends.
class FloatMode {
 public:
  FloatMode();
  FloatMode(const FloatMode&) = delete;
  FloatMode& operator=(const FloatMode&) = delete;
  ~FloatMode();

  /// Whether denormal numbers count as zero, which spares their slow path in long sums of products.
  void flush_denormals(bool flush) {
    if (flush != flushes_) set(flush);
  }

 private:
  void set(bool flush);

  uint64_t saved_;
  bool flushes_ = false;
};

}  // namespace foveal
