#include "ops/normalization.h"

#include <algorithm>

#include "ops/composites.h"
#include "ops/elementwise.h"
#include "ops/movement.h"
#include "ops/reductions.h"

namespace foveal::ops {
namespace {

Value parameter_of(Value x, Value parameter) {
  require(broadcast_shapes(x.shape(), parameter.shape()) == x.shape(),
          "a parameter of shape {} does not broadcast to {}", parameter.shape(), x.shape());
  return cast(parameter, x.dtype());
}

Value scale_and_shift(Value x, Value scale, Value bias) {
  const Value scaled = scale ? x * parameter_of(x, scale) : x;
  return bias ? scaled + parameter_of(x, bias) : scaled;
}

}  // namespace

Moments moments(Value x, const Dims& axes) {
  const Value wide = widen(x);
  const Value mean = reduce_mean(wide, axes);
  const Value deviation = wide - mean;
  return {mean, reduce_mean(deviation * deviation, axes)};
}

Folded batch_norm_fold(Value scale, Value bias, const Moments& statistics, double epsilon) {
  const Value deviation = sqrt(statistics.variance + epsilon);
  const Value factor = scale ? scale / deviation : 1 / deviation;
  const Value centre = statistics.mean * factor;
  return {factor, bias ? bias - centre : -centre};
}

Value batch_norm(Value x, Value scale, Value bias, const Moments& statistics, double epsilon) {
  const Value wide = widen(x);
  const auto fitted = [&](Value parameter) {
    return parameter ? parameter_of(wide, parameter) : parameter;
  };
  const auto [factor, shift] = batch_norm_fold(
      fitted(scale), fitted(bias), {fitted(statistics.mean), fitted(statistics.variance)}, epsilon);
  return cast(wide * factor + shift, x.dtype());
}

Value layer_norm(Value x, Value scale, Value bias, const Dims& axes, double epsilon) {
  return cast(scale_and_shift(normalize(widen(x), axes, epsilon, true), scale, bias), x.dtype());
}

Value group_norm(Value x, Value scale, Value bias, int64_t groups, double epsilon) {
  require(groups > 0 && x.dim(1) % groups == 0, "{} channels do not divide into {} groups",
          x.dim(1), groups);
  Shape shape = x.shape().with(1, x.dim(1) / groups);
  shape.insert(1, groups);
  const Value grouped = reshape(widen(x), shape);
  const Value normal = normalize(grouped, Dims::range(2, shape.size()), epsilon, true);
  return cast(scale_and_shift(reshape(normal, x.shape()), scale, bias), x.dtype());
}

Value rms_norm(Value x, Value scale, const Dims& axes, double epsilon) {
  return cast(scale_and_shift(normalize(widen(x), axes, epsilon, false), scale, {}), scale.dtype());
}

Value mean_variance_norm(Value x, const Dims& axes, double epsilon) {
  const auto [mean, variance] = moments(x, axes);
  const Value spread = sqrt(variance) + epsilon;
  return cast((widen(x) - mean) / spread, x.dtype());
}

Value lp_normalize(Value x, const Dims& axes, double p) {
  const Value wide = widen(x);
  const Value norm = reduce_lp(wide, axes, p);
  return cast(wide / where(equal(norm, 0), 1, norm), x.dtype());
}

Value local_response_norm(Value x, int64_t size, double bias, double alpha, double beta) {
  const Value wide = widen(x);
  const Value squares = reshape(wide * wide, {x.shape().with(-1, 1).product(), x.dim(-1), 1});
  require(size > 0, "expected a positive size, got {}", size);
  const int64_t below = std::min((size - 1) / 2, x.dim(-1));
  const int64_t above = std::min(size / 2, x.dim(-1));
  const Window neighbours{{.size = below + 1 + above, .pad_low = below, .pad_high = above}};
  const Value sums = reshape(pool(ScalarFn::add, squares, neighbours), x.shape());
  return cast(wide * exp(log(sums * alpha + bias) * -beta), x.dtype());
}

std::vector<Value> LogSoftmax::decompose(std::span<const Value> operands) const {
  const Value shifted = operands[0] - reduce_max(operands[0], {axis});
  return {shifted - shifted_log_sum_exp(shifted, {axis})};
}

Value log_softmax(Value x, int64_t axis) {
  require(is_float(x.dtype()), "expected floats, got {}", x.type());
  const Value wide = widen(x);
  const auto composite = std::make_shared<LogSoftmax>(checked_axis(axis, x.rank()));
  return cast(call(composite, {{wide}}, {wide.type()}).front(), x.dtype());
}

Value hardmax(Value x, int64_t axis) {
  const int along = checked_axis(axis, x.rank());
  if (x.size() == 0) return x;
  const Value places = positions(x.program(), x.dim(along), along, x.rank());
  return cast(equal(argmax(x, along, false), places), x.dtype());
}

Value l2_normalize(Value x, const Dims& axes, double epsilon) {
  const Value wide = widen(x);
  return cast(wide * (1 / sqrt(maximum(reduce_sum_square(wide, axes), epsilon))), x.dtype());
}

Value grouped_softmax(Value x, int64_t axis, int64_t classes, int64_t fillers) {
  const int along = checked_axis(axis, x.rank());
  const int64_t period = checked_add(classes, fillers);
  require(x.dim(along) % period == 0, "{} scores do not divide into groups of {}", x.dim(along),
          period);
  Shape shape = x.shape().with(along, period);
  shape.insert(along, x.dim(along) / period);
  const Value shares = softmax(slice(reshape(x, shape), along + 1, 0, classes), along + 1);
  const Dims none = Dims::filled(shape.size(), 0);
  return reshape(pad(shares, none, none.with(along + 1, fillers), PadMode::constant), x.shape());
}

}  // namespace foveal::ops
