#include <array>

#include "formats/onnx/operators/adapter.h"
#include "ops/arithmetic.h"
#include "ops/composites.h"
#include "ops/movement.h"
#include "ops/normalization.h"

namespace foveal::onnx {
namespace {

double epsilon_of(const NodeContext& node) { return node.number("epsilon", 1e-5F); }

/// Input `index`, which holds a number for each channel, shaped to broadcast over input 0.
Value channel_parameter(const NodeContext& node, int index) {
  const Value x = node.input(0);
  const Value parameter = node.input(index);
  if (!node.flag("spatial", true) && parameter.rank() > 1) return parameter;
  const int64_t channels = x.rank() > 1 ? x.dim(1) : 1;
  require(parameter.size() == channels,
          "input {}: expected a number for each of {} channels, got {}", index, channels,
          parameter.shape());
  return per_channel(parameter, x.rank());
}

Results batch_norm(const NodeContext& node) {
  const Value x = node.input(0);
  const Value scale = channel_parameter(node, 1);
  const Value bias = channel_parameter(node, 2);
  const bool is_training = node.version() >= 14 ? node.flag("training_mode")
                                                : node.has_output(1) && !node.flag("is_test");
  if (!is_training) {
    const ops::Moments stored{channel_parameter(node, 3), channel_parameter(node, 4)};
    const Value y = ops::batch_norm(x, scale, bias, stored, epsilon_of(node));
    return {y, node.input(3), node.input(4), node.input(3), node.input(4)};
  }
  const bool is_spatial = node.flag("spatial", true);
  const ops::Moments batch = ops::moments(x, Dims{0} + Dims::range(2, is_spatial ? x.rank() : 2));
  const double momentum = node.number("momentum", 0.9F);
  const auto like_input = [&](Value statistic, int index) {
    return cast(reshape(statistic, node.input(index).shape()), node.input(index).dtype());
  };
  const auto running = [&](Value statistic, int index) {
    const Value kept = node.input(index) * momentum;
    return kept + like_input(statistic, index) * (1 - momentum);
  };
  return {ops::batch_norm(x, scale, bias, batch, epsilon_of(node)), running(batch.mean, 3),
          running(batch.variance, 4), like_input(batch.mean, 3), like_input(batch.variance, 4)};
}

Results instance_norm(const NodeContext& node) {
  const Value x = node.input(0);
  const Value scale = channel_parameter(node, 1);
  return ops::layer_norm(x, scale, channel_parameter(node, 2), Dims::range(2, x.rank()),
                         epsilon_of(node));
}

Results group_norm(const NodeContext& node) {
  const Value x = node.input(0);
  const int64_t groups = node.get<int64_t>("num_groups");
  const auto parameter = [&](int index) {
    // Opset 18 has a number for each group.
    if (node.version() >= 21 || groups <= 0) return channel_parameter(node, index);
    const Value column = reshape(node.input(index), {groups, 1});
    return per_channel(broadcast(column, {groups, x.dim(1) / groups}), x.rank());
  };
  const Value scale = parameter(1);
  return ops::group_norm(x, scale, parameter(2), groups, epsilon_of(node));
}

Dims trailing_axes(const NodeContext& node) {
  const int rank = node.input(0).rank();
  return Dims::range(checked_axis(node.integer("axis", -1), rank), rank);
}

Results layer_norm(const NodeContext& node) {
  const Value x = node.input(0);
  const Dims axes = trailing_axes(node);
  const Value y = ops::layer_norm(x, node.input(1), node.optional(2), axes, epsilon_of(node));
  if (!node.has_output(1) && !node.has_output(2)) return y;
  const auto [mean, variance] = ops::moments(x, axes);
  const DType stash = dtype_attribute(node, "stash_type", DType::f32);
  return {y, cast(mean, stash), cast(1 / ops::sqrt(variance + epsilon_of(node)), stash)};
}

Results rms_norm(const NodeContext& node) {
  return ops::rms_norm(node.input(0), node.input(1), trailing_axes(node), epsilon_of(node));
}

Results mean_variance_norm(const NodeContext& node) {
  const Value x = node.input(0);
  const Dims axes = node.dims("axes", {0, 2, 3});
  return ops::mean_variance_norm(x, axes.empty() ? Dims::range(0, x.rank()) : axes,
                                 node.number("epsilon", 1e-9F));
}

Results lp_norm(const NodeContext& node) {
  return ops::lp_normalize(node.input(0), {node.integer("axis", -1)},
                           static_cast<double>(node.integer("p", 2)));
}

Results local_response_norm(const NodeContext& node) {
  const int64_t size = node.get<int64_t>("size");
  return ops::channels_first(ops::local_response_norm(
      ops::channels_last(node.input(0)), size, node.number("bias", 1),
      node.number("alpha", 1e-4F) / static_cast<double>(size), node.number("beta", 0.75)));
}

/// Before opset 13, these work on all the axes from `axis` on as one.
template <Value (*function)(Value, int64_t)>
Results along_axis(const NodeContext& node) {
  const Value x = node.input(0);
  if (node.version() >= 13) return function(x, node.integer("axis", -1));
  const int axis = checked_axis(node.integer("axis", x.rank() > 1 ? 1 : 0), x.rank());
  return reshape(function(ops::merge_from(x, axis), -1), x.shape());
}

constexpr auto normalization_table = std::to_array<Operator>({
    {"BatchNormalization", "epsilon is_test momentum spatial training_mode", batch_norm},
    {"GroupNormalization", "epsilon num_groups stash_type", group_norm},
    {"Hardmax", "axis", along_axis<ops::hardmax>},
    {"InstanceNormalization", "epsilon", instance_norm},
    {"LRN", "alpha beta bias size", local_response_norm},
    {"LayerNormalization", "axis epsilon stash_type", layer_norm},
    {"LogSoftmax", "axis", along_axis<ops::log_softmax>},
    {"LpNormalization", "axis p", lp_norm},
    {"MeanVarianceNormalization", "axes epsilon", mean_variance_norm},
    {"RMSNormalization", "axis epsilon stash_type", rms_norm},
    // ONNX Runtime's optimiser writes this one into the default domain.
    {"SimplifiedLayerNormalization", "axis epsilon stash_type", rms_norm},
    {"Softmax", "axis", along_axis<ops::softmax>},
});

}  // namespace

std::span<const Operator> normalization_operators() { return normalization_table; }

}  // namespace foveal::onnx
