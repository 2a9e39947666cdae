#pragma once

#include <cstdint>
#include <limits>
#include <optional>

#include "ir/scalar.h"

namespace foveal::cpu {

/// Rows of elements, `stride` elements apart.
template <class T>
struct Pixels {
  T* data;
  int64_t stride;

  T* row(int64_t index) const { return data + index * stride; }
};

/// What a kernel does to its sums before they leave the cache, in this order. Null parts are left
/// out. `bias` and `slopes` have an element for each channel.
struct Epilogue {
  const float* bias = nullptr;
  const float* residual = nullptr;
  int64_t residual_stride = 0;  ///< From pixel to pixel.
  float low = -std::numeric_limits<float>::infinity();
  float high = std::numeric_limits<float>::infinity();
  const float* slopes = nullptr;     ///< Multiply negative values.
  std::optional<ScalarFn> function;  ///< One that `is_activation`.

  bool has_activation() const { return slopes != nullptr || function.has_value(); }

  /// For an output that starts at this pixel and channel.
  Epilogue from(int64_t pixel, int64_t channel) const {
    Epilogue moved = *this;
    if (bias != nullptr) moved.bias += channel;
    if (slopes != nullptr) moved.slopes += channel;
    if (residual != nullptr) moved.residual += pixel * residual_stride + channel;
    return moved;
  }
};

constexpr bool is_activation(ScalarFn fn) {
  return fn == ScalarFn::sigmoid || fn == ScalarFn::silu || fn == ScalarFn::gelu ||
         fn == ScalarFn::hard_swish || fn == ScalarFn::tanh;
}

/// Applies the slopes or the function in place. Kernels do the rest while the sums are in
/// registers.
void activate(const Epilogue& epilogue, float* data, int64_t pixels, int64_t stride,
              int64_t channels);

}  // namespace foveal::cpu
