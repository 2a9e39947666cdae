#pragma once

#include <limits>
#include <optional>

#include "passes/integers.h"

namespace foveal {

/// A float32 value as clip((integers - zero) * scale + bias, low, high), where only the integers
/// depend on the inputs.
struct Scaled {
  Value integers;  ///< Of 8 or 32 bits.
  Value scale;
  Value zero = {};  ///< Whole numbers in float32; only for 8 bits.
  Value bias = {};
  float low = -std::numeric_limits<float>::infinity();
  float high = std::numeric_limits<float>::infinity();

  bool is_clipped() const;
  /// Whether it is just dequantized bytes.
  bool is_bytes() const;
  /// The same, with one scale and zero point for all of them.
  bool is_uniform_bytes() const;
  /// integers - zero, in int32.
  Value steps() const;
};

/// Looks back from `value` through arithmetic, views and pools, and adds the integer versions of
/// those to its program.
std::optional<Scaled> as_scaled(Value value, Averages averages = Averages::in_floats);

}  // namespace foveal
