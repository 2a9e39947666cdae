#pragma once

#include "backends/c/step.h"

namespace foveal::c {

/// A product as a sweep over the pixels of its result, each of which has `filters` sums over the
/// taps of a window. The rows of a matrix product are pixels under a window without axes.
struct Sweep {
  Sweep(const Program& program, Id product);

  int64_t pixels() const { return pixel_shape.product(); }
  int64_t channels() const { return input.back(); }
  /// How many terms a sum has.
  int64_t depth() const { return taps.product() * channels() / groups; }
  bool is_per_channel() const { return groups == channels() && groups == filters; }
  bool has_gaps() const;

  /// Prints loops over the taps that are not on padding. `at` has all but the channel.
  void for_each_tap(loops::Code& code, const Index& pixel,
                    FunctionRef<void(const Indices& at, const Indices& tap)> body) const;

  /// The same twice: without any test for the pixels whose taps all lie within the input, and after
  /// `at_edge` for the others.
  void for_each_tap(loops::Code& code, const Index& pixel, FunctionRef<void()> at_edge,
                    FunctionRef<void(const Indices& at, const Indices& tap)> body) const;

  /// For pixels that are made `tile` at a time, perhaps after all that they need has been read.
  Overlap overlap(int64_t input_element_bytes, int64_t result_element_bytes, int64_t tile,
                  bool reads_first) const;

  Shape input;
  Shape pixel_shape;
  Window window;
  Shape taps;
  int64_t filters;
  int64_t groups = 1;
  std::optional<ScalarFn> pools_by;
};

}  // namespace foveal::c
