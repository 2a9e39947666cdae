#pragma once

#include <limits>
#include <vector>

#include "ir/primitives.h"

/// Batch normalisation by the batch's own statistics, and its gradient. The channels are the last
/// axis, and each step is one pass over memory.
namespace foveal::ops {

struct BatchStatistics final : Composite {
  enum Row : uint8_t { mean, inverse_deviation, variance, rows };

  explicit BatchStatistics(double epsilon) : epsilon(epsilon) {}
  std::string_view name() const override { return "batch statistics"; }
  Fingerprint settings() const override { return fingerprint_of(epsilon); }
  std::vector<Value> decompose(std::span<const Value> operands) const override;

  double epsilon;
};
/// [BatchStatistics::rows, C]. The variance is the biased one.
Value batch_statistics(Value x, double epsilon);

/// What a ReLU or a clip after the normalisation lets through.
struct Bounds {
  double low = -std::numeric_limits<double>::infinity();
  double high = std::numeric_limits<double>::infinity();
};

/// Takes (x, statistics, scale, bias), then `dy` if it is a part of the gradient, and then the
/// sums.
struct BatchNorm final : Composite {
  enum class Pass : uint8_t {
    forward,
    parameter_gradients,  ///< [2, C]: the sums that are the gradients of the bias and the scale.
    data_gradient,
  };

  BatchNorm(Pass pass, Bounds bounds) : pass(pass), bounds(bounds) {}
  std::string_view name() const override { return "batch norm"; }
  Fingerprint settings() const override { return fingerprint_of(pass, bounds.low, bounds.high); }
  std::vector<Value> decompose(std::span<const Value> operands) const override;

  Pass pass;
  Bounds bounds;
};
/// `statistics` must be the `batch_statistics` of `x`: the gradient for `x` covers them too.
Value batch_norm_by(Value x, Value statistics, Value scale, Value bias, Bounds bounds = {});
/// For x, the scale and the bias, from the four operands of that.
std::vector<Value> batch_norm_gradients(std::span<const Value> operands, Value dy, Bounds bounds);

}  // namespace foveal::ops
