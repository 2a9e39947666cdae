#include "ops/batch_statistics.h"

#include "ops/arithmetic.h"
#include "ops/movement.h"
#include "ops/normalization.h"

namespace foveal::ops {
namespace {

Value batch_norm_pass(BatchNorm::Pass pass, Bounds bounds, std::span<const Value> operands,
                      const Shape& shape) {
  return call(std::make_shared<BatchNorm>(pass, bounds), operands, {{operands[0].dtype(), shape}})
      .front();
}

}  // namespace

std::vector<Value> BatchStatistics::decompose(std::span<const Value> operands) const {
  const Moments found = moments(flatten(operands[0], operands[0].rank() - 1), {0});
  return {concat({{found.mean, 1 / sqrt(found.variance + epsilon), found.variance}}, 0)};
}

Value batch_statistics(Value x, double epsilon) {
  return call(std::make_shared<BatchStatistics>(epsilon), {{x}},
              {{x.dtype(), {BatchStatistics::rows, x.dim(-1)}}})
      .front();
}

std::vector<Value> BatchNorm::decompose(std::span<const Value> operands) const {
  const Value x = operands[0], scale = operands[2];
  const Value inverse = take(operands[1], 0, BatchStatistics::inverse_deviation);
  const Value normal = (x - take(operands[1], 0, BatchStatistics::mean)) * inverse;
  const Value y = normal * scale + operands[3];
  if (pass == Pass::forward) return {clip(y, bounds.low, bounds.high)};

  const Value dy = where((y > bounds.low) & (y < bounds.high), operands[4], 0);
  if (pass == Pass::parameter_gradients) {
    const auto sum = [](Value terms) {
      return reduce(ScalarFn::add, flatten(terms, terms.rank() - 1), {0});
    };
    return {concat({{sum(dy), sum(dy * normal)}}, 0)};
  }
  const Value means = operands[5] / static_cast<double>(x.shape().with(-1, 1).product());
  return {(dy - take(means, 0, 0) - normal * take(means, 0, 1)) * (inverse * scale)};
}

Value batch_norm_by(Value x, Value statistics, Value scale, Value bias, Bounds bounds) {
  for (const Value parameter : {scale, bias}) {
    require(parameter.size() == x.dim(-1), "expected a number for each of {} channels, got {}",
            x.dim(-1), parameter.shape());
  }
  const auto flat = [&](Value parameter) {
    return cast(reshape(parameter, {x.dim(-1)}), x.dtype());
  };
  return batch_norm_pass(BatchNorm::Pass::forward, bounds,
                         {{x, statistics, flat(scale), flat(bias)}}, x.shape());
}

std::vector<Value> batch_norm_gradients(std::span<const Value> operands, Value dy, Bounds bounds) {
  std::vector<Value> all(operands.begin(), operands.end());
  all.push_back(dy);
  const Value sums =
      batch_norm_pass(BatchNorm::Pass::parameter_gradients, bounds, all, {2, dy.dim(-1)});
  all.push_back(sums);
  return {batch_norm_pass(BatchNorm::Pass::data_gradient, bounds, all, dy.shape()),
          take(sums, 0, 1), take(sums, 0, 0)};
}

}  // namespace foveal::ops
