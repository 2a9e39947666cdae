#include <algorithm>
#include <cmath>

#include "library/family.h"
#include "library/options.h"
#include "ops/composites.h"
#include "ops/elementwise.h"
#include "ops/movement.h"
#include "ops/normalization.h"

namespace foveal::library {
namespace {

double epsilon_of(const Call& call) { return call.within("epsilon", 0, HUGE_VAL); }

/// Optional input `index`, which has the extents of input 0 on the axes from `first` to before
/// `end`, shaped to broadcast over it.
Value parameter(const Call& call, int index, int first, int end) {
  const Value given = call.floats(index);
  if (!given) return given;
  const Shape& whole = call.input(0).shape();
  const Shape covered = whole.slice(first, end);
  require(given.size() == covered.product(), "input '{}': expected shape {}, got {}",
          call.input_name(index), covered, given.shape());
  return reshape(given, covered + Dims::filled(whole.size() - end, 1));
}

/// The axes that the parameters of a batch normalization cover.
class BatchNorm {
 public:
  explicit BatchNorm(const Call& call)
      : call_(call),
        x_(call.floats(0)),
        first_(call.axis("axis", x_.rank())),
        end_(call.text("mode") == "spatial" ? first_ + 1 : x_.rank()) {}

  ops::Moments stored() const { return {widen(input(1)), widen(input(2))}; }
  ops::Moments measured() const {
    return ops::moments(x_, Dims::range(0, first_) + Dims::range(end_, x_.rank()));
  }
  Value apply(const ops::Moments& statistics) const {
    return finished(call_,
                    ops::batch_norm(widen(x_), input(3), input(4), statistics, epsilon_of(call_)));
  }

 private:
  Value input(int index) const { return parameter(call_, index, first_, end_); }

  const Call& call_;
  Value x_;
  int first_;
  int end_;
};

Results batch_norm_training(const Call& call) {
  const BatchNorm norm(call);
  const ops::Moments stored = norm.stored();
  const ops::Moments used = call.flag("training") ? norm.measured() : stored;
  const double momentum = call.within("momentum", 0, 1);
  const auto like_input = [&](Value statistic) {
    return cast(reshape(statistic, call.input(1).shape()), call.input(1).dtype());
  };
  const auto running = [&](Value old, Value now) {
    return like_input(
        call.flag("training") ? old * momentum + cast(now, old.dtype()) * (1 - momentum) : old);
  };
  return {norm.apply(used), running(stored.mean, used.mean),
          running(stored.variance, used.variance), like_input(used.mean),
          like_input(1 / ops::sqrt(used.variance + epsilon_of(call)))};
}

Results batch_norm_fold(const Call& call) {
  const Value mean = call.floats(0);
  const auto input = [&](int index) {
    const Value given = parameter(call, index, 0, mean.rank());
    return given ? cast(given, info(mean.dtype()).compute) : given;
  };
  const auto [factor, shift] =
      ops::batch_norm_fold(input(2), input(3), {input(0), input(1)}, epsilon_of(call));
  return {cast(factor, mean.dtype()), cast(shift, mean.dtype())};
}

Value instance_norm(const Call& call) {
  const Value x = call.floats(0);
  const int axis = call.axis("axis", x.rank());
  require(axis > 0, "attribute 'axis': axis 0 is the batch");
  const Value scale = parameter(call, 1, axis, axis + 1);
  return ops::layer_norm(x, scale, parameter(call, 2, axis, axis + 1),
                         Dims::range(1, axis) + Dims::range(axis + 1, x.rank()), epsilon_of(call));
}

Results layer_norm(const Call& call) {
  const Value x = call.floats(0);
  const Dims axes = Dims::range(call.axis("begin_norm_axis", x.rank()), x.rank());
  const int first = call.has("begin_params_axis") ? call.axis("begin_params_axis", x.rank())
                                                  : static_cast<int>(axes[0]);
  const Value gamma = parameter(call, 1, first, x.rank());
  const Value y =
      ops::layer_norm(x, gamma, parameter(call, 2, first, x.rank()), axes, epsilon_of(call));
  if (!call.flag("with_statistics")) return y;
  const auto [mean, variance] = ops::moments(x, axes);
  return {y, cast(mean, x.dtype()), cast(variance, x.dtype())};
}

Value mean_variance_norm(const Call& call) {
  const Value x = call.floats(0);
  require(x.rank() >= 2, "input 'x': expected [N, C, ...], got {}", x.shape());
  const Dims axes = Dims::range(call.flag("across_channels") ? 1 : 2, x.rank());
  if (call.flag("normalize_variance")) return ops::mean_variance_norm(x, axes, epsilon_of(call));
  return cast(widen(x) - ops::moments(x, axes).mean, x.dtype());
}

Value local_response_norm(const Call& call) {
  const int axis = call.axis("axis", call.floats(0).rank());
  const Value x = ops::move_axis(call.input(0), axis, -1);
  const int64_t radius = std::min(call.at_least("depth_radius", 0), x.dim(-1));
  return ops::move_axis(ops::local_response_norm(x, 2 * radius + 1, call.number("bias"),
                                                 call.number("alpha"), call.number("beta")),
                        -1, axis);
}

Value l2_normalize(const Call& call) {
  const Value x = widen(call.floats(0));
  return finished(call, ops::l2_normalize(x, call.axes("axes", x.rank()), epsilon_of(call)));
}

Body along_axis(Value (*function)(Value, int64_t)) {
  return [=](const Call& call) {
    const Value x = call.floats(0);
    if (call.flag("per_sample")) return reshape(function(ops::flatten(x, 1), 1), x.shape());
    return function(x, call.axis("axis", x.rank()));
  };
}

Value grouped_softmax(const Call& call) {
  const Value x = call.floats(0);
  return ops::grouped_softmax(x, call.axis("axis", x.rank()), call.at_least("num_classes", 1),
                              call.at_least("num_pad", 0));
}

Results dropout(const Call& call) {
  const Value x = call.floats(0);
  const double p = call.within("p", 0, 1);
  if (!call.flag("training")) return {x, ops::full(call.program(), {DType::boolean, x.shape()}, 1)};
  const auto [y, mask] = ops::dropout(x, scalar_like(widen(x), p), seed_of(call));
  return {y, mask};
}

}  // namespace

void add_normalizations(Family family) {
  constexpr Declared epsilon = number("epsilon", "1e-5");
  const Declarations batch{epsilon, choice("mode", "spatial per_activation"), integer("axis", "1")};
  family.add("batch_norm(x, mean, variance, scale?, bias?) -> y", batch + fused_activation(),
             "scale * (x - mean) / sqrt(variance + epsilon) + bias, with parameters for the axis "
             "or, per activation, for all from it on.",
             [](const Call& call) {
               const BatchNorm norm(call);
               return norm.apply(norm.stored());
             });
  family.add(
      "batch_norm_training(x, mean, variance, scale?, bias?) -> y, new_mean, new_variance, "
      "used_mean, inverse_deviation",
      batch + Declarations{number("momentum", "0.9"), flag("training", true)},
      "batch_norm by the statistics of x; the running ones keep the share momentum of what they "
      "were.",
      batch_norm_training);
  family.add("batch_norm_fold(mean, variance, scale?, bias?) -> a, b", {epsilon},
             "The a and b for which batch_norm is a * x + b.", batch_norm_fold);
  family.add("instance_norm(x, scale?, bias?) -> y", {epsilon, integer("axis", "1")},
             "Normalizes each sample at each index of the channel axis.", instance_norm);
  family.add("layer_norm(x, gamma?, beta?) -> y, mean?with_statistics, variance?with_statistics",
             {integer("begin_norm_axis", "-1"), integer("begin_params_axis", unset), epsilon,
              flag("with_statistics")},
             "Normalizes over the last axes; gamma and beta cover the same ones, or those from "
             "begin_params_axis.",
             layer_norm);
  family.add("mean_variance_norm(x) -> y",
             {flag("across_channels"), flag("normalize_variance", true), number("epsilon", "1e-9")},
             "(x - mean) / (deviation + epsilon), over each plane or each sample of [N, C, ...].",
             mean_variance_norm);
  family.add(
      "local_response_norm(x) -> y",
      {integer("depth_radius", "5"), number("bias", "1"), number("alpha", "1"),
       number("beta", "0.5"), integer("axis", "1")},
      "x / (bias + alpha * s)^beta, where s sums the squares within depth_radius along the axis.",
      local_response_norm);
  family.add("l2_normalize(x) -> y",
             Declarations{integers("axes", unset), number("epsilon", "1e-12")} + fused_activation(),
             "x / sqrt(max(sum(x^2), epsilon)), over the listed axes or all of them.",
             l2_normalize);
  const Declarations shares{integer("axis", "-1"), flag("per_sample")};
  family.add("softmax(x) -> y", shares, "e^x / sum(e^x), along the axis or over each whole sample.",
             along_axis(ops::softmax));
  family.add("log_softmax(x) -> y", shares, "The logarithm of softmax.",
             along_axis(ops::log_softmax));
  family.add(
      "grouped_softmax(x) -> y",
      {integer("num_classes", required), integer("num_pad", "0"), integer("axis", "-1")},
      "softmax within each run of num_classes scores; the num_pad fillers after each run become 0.",
      grouped_softmax);
  family.add("dropout(x) -> y, mask", {number("p", "0.5"), flag("training"), keys},
             "In training, zeroes each element with probability p and divides the rest by 1 - p.",
             dropout);
}

}  // namespace foveal::library
