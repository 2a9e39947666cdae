#pragma once

#include "ir/primitives.h"

namespace foveal {

/// Whether it has zeros between the elements of its input, as a transposed convolution does.
bool is_spread(const prim::Conv& conv);
/// The same, with no stride.
bool has_phases(const prim::Conv& conv);

/// A convolution of a spread input is an ordinary one that computes every phase of the spread as
/// channels, [N, positions..., groups, phases..., filters], followed by weaving those into place.
struct Phases {
  Value channels;
  Dims counts;   ///< Of phases, on each spatial axis.
  Dims skipped;  ///< Woven elements before the first output.
  int64_t groups;
  Shape shape;  ///< Of the output.

  Value woven() const;
  /// A constant for each output channel, repeated for each phase.
  Value repeated(Value constant) const;
};

/// For a convolution that `has_phases` and gives `shape`.
Phases phases_of(Value x, Value weights, const prim::Conv& spread, const Shape& shape);

}  // namespace foveal
