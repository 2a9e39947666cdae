#pragma once

#include "ir/primitives.h"

/// Parameters broadcast to the input, and a scale or bias is optional. Narrow floats are widened.
namespace foveal::ops {

struct Moments {
  Value mean;
  Value variance;  ///< Biased.
};
/// Over `axes`, which stay with extent 1.
Moments moments(Value x, const Dims& axes);

struct Folded {
  Value factor;
  Value shift;
};
/// `batch_norm` as factor * x + shift.
Folded batch_norm_fold(Value scale, Value bias, const Moments& statistics, double epsilon);

/// scale * (x - mean) / sqrt(variance + epsilon) + bias, with the statistics given.
Value batch_norm(Value x, Value scale, Value bias, const Moments& statistics, double epsilon);
/// The same, with the statistics of `x` itself over `axes`.
Value layer_norm(Value x, Value scale, Value bias, const Dims& axes, double epsilon);
/// The same on [N, C, spatial...], over each of `groups` runs of channels.
Value group_norm(Value x, Value scale, Value bias, int64_t groups, double epsilon);
/// scale * x / sqrt(mean(x * x) + epsilon), in the type of `scale`.
Value rms_norm(Value x, Value scale, const Dims& axes, double epsilon);
/// (x - mean) / (sqrt(variance) + epsilon).
Value mean_variance_norm(Value x, const Dims& axes, double epsilon);
/// x over its norm, or 0 where that is 0.
Value lp_normalize(Value x, const Dims& axes, double p);
/// x / sqrt(max(sum(x * x), epsilon)).
Value l2_normalize(Value x, const Dims& axes, double epsilon);
/// x / (bias + alpha * s)^beta, where s sums the squares of `size` neighbours on the last axis.
Value local_response_norm(Value x, int64_t size, double bias, double alpha, double beta);

struct LogSoftmax final : Composite {
  explicit LogSoftmax(int axis) : axis(axis) {}
  std::string_view name() const override { return "log softmax"; }
  Fingerprint settings() const override { return fingerprint_of(axis); }
  std::vector<Value> decompose(std::span<const Value> operands) const override;

  int axis;
};
Value log_softmax(Value x, int64_t axis);
/// `axis` holds groups of `classes` scores, each followed by `fillers` that become 0.
Value grouped_softmax(Value x, int64_t axis, int64_t classes, int64_t fillers);
/// 1 at the first of the largest elements along `axis`, and 0 elsewhere.
Value hardmax(Value x, int64_t axis);

}  // namespace foveal::ops
