#include <algorithm>
#include <array>
#include <cmath>

#include "formats/onnx/operators/adapter.h"
#include "ops/arithmetic.h"
#include "ops/composites.h"
#include "ops/lookup.h"
#include "ops/trees.h"

namespace foveal::onnx {
namespace {

Results array_feature_extractor(const NodeContext& node) {
  const Value x = node.input(0), indices = node.input(1);
  // A vector gives a matrix with one row.
  return gather(
      x, reshape(indices, x.rank() == 1 ? Shape{1, indices.size()} : Shape{indices.size()}), -1);
}

Results binarizer(const NodeContext& node) {
  const Value x = node.input(0);
  return cast(cast(x, DType::f64) > node.number("threshold", 0), x.dtype());
}

/// The one attribute whose name starts with `prefix`, as a vector.
Tensor list_by_prefix(const NodeContext& node, std::string_view prefix) {
  for (const auto& attribute : node.node().attributes) {
    if (!attribute.first.starts_with(prefix)) continue;
    const Tensor list = tensor_attribute(node, attribute.first);
    return list.reshaped({list.size()});
  }
  fail("expected an attribute whose name starts with '{}'", prefix);
}

Tensor default_label(const NodeContext& node, DType dtype) {
  if (node.has("default_tensor")) return tensor_attribute(node, "default_tensor").reshaped({1});
  if (dtype == DType::string)
    return Tensor::of_strings({1}, {std::string(node.text("default_string", "_Unused"))});
  if (is_float(dtype))
    return Tensor::of<double>({1}, {node.number("default_float", -0.0)}).converted(dtype);
  return Tensor::of<int64_t>({1}, {node.integer("default_int64", -1)}).converted(dtype);
}

Results label_encoder(const NodeContext& node) {
  const Tensor keys = list_by_prefix(node, "keys_"), values = list_by_prefix(node, "values_");
  require(keys.size() == values.size(), "there are {} keys and {} values", keys.size(),
          values.size());
  Program& program = node.program();
  const Value table = concat(
      {{program.constant(values), program.constant(default_label(node, values.dtype()))}}, 0);
  return gather(table, ops::find_keys(node.input(0), keys), 0);
}

/// The attribute `name`, which has an element for each of `count` nodes or leaves.
std::vector<double> column(const NodeContext& node, std::string_view name, size_t count) {
  std::vector<double> values = tensor_attribute(node, name).to_doubles();
  require(values.size() == count, "attribute '{}': expected {} values, got {}", name, count,
          values.size());
  return values;
}

std::vector<ops::Forest::Branch> branches(const NodeContext& node, std::string_view side,
                                          size_t count) {
  const auto& indices = node.get<std::vector<int64_t>>(fmt::format("nodes_{}nodeids", side));
  require(indices.size() == count, "expected {} {} branches, got {}", count, side, indices.size());
  std::vector<ops::Forest::Branch> all;
  for (const double is_leaf : column(node, fmt::format("nodes_{}leafs", side), count))
    all.push_back({indices[all.size()], is_leaf != 0});
  return all;
}

std::vector<ops::Forest::Fork> forks_of(const NodeContext& node) {
  using Test = ops::Forest::Test;
  const auto& features = node.get<std::vector<int64_t>>("nodes_featureids");
  const size_t count = features.size();
  const std::vector<double> tests = column(node, "nodes_modes", count),
                            thresholds = column(node, "nodes_splits", count);
  constexpr std::string_view missing = "nodes_missing_value_tracks_true";
  const std::vector<double> nan_passes =
      node.has(missing) ? column(node, missing, count) : std::vector<double>(count);
  const auto if_true = branches(node, "true", count), if_false = branches(node, "false", count);
  std::vector<double> sets;
  if (node.has("membership_values"))
    sets = tensor_attribute(node, "membership_values").to_doubles();

  std::vector<ops::Forest::Fork> forks;
  auto member = sets.begin();
  for (size_t i = 0; i < count; ++i) {
    require(tests[i] >= 0 && tests[i] <= static_cast<double>(Test::member),
            "attribute 'nodes_modes': unknown value {}", tests[i]);
    forks.push_back({features[i],
                     static_cast<Test>(tests[i]),
                     thresholds[i],
                     {},
                     nan_passes[i] != 0,
                     if_true[i],
                     if_false[i]});
    if (forks.back().test != Test::member) continue;
    // A NaN ends each set.
    const auto end = std::find_if(member, sets.end(), [](double x) { return std::isnan(x); });
    forks.back().members.assign(member, end);
    member = end == sets.end() ? end : end + 1;
  }
  return forks;
}

Results tree_ensemble(const NodeContext& node) {
  using Aggregate = ops::Forest::Aggregate;
  const int64_t aggregate = node.integer("aggregate_function", 1);
  require(aggregate >= 0 && aggregate <= static_cast<int64_t>(Aggregate::max),
          "attribute 'aggregate_function': unknown value {}", aggregate);
  ops::Forest forest{forks_of(node),
                     {},
                     node.get<std::vector<int64_t>>("tree_roots"),
                     node.get<int64_t>("n_targets"),
                     static_cast<Aggregate>(aggregate)};
  const auto& targets = node.get<std::vector<int64_t>>("leaf_targetids");
  for (const double weight : column(node, "leaf_weights", targets.size()))
    forest.leaves.push_back({targets[forest.leaves.size()], weight});

  const Value scores = ops::tree_ensemble(node.input(0), std::move(forest));
  switch (const int64_t transform = node.integer("post_transform", 0)) {
    case 0: return scores;
    case 1: return ops::softmax(scores, 1);
    case 2: return ops::sigmoid(scores);
    default:
      fail(ErrorCode::unsupported, "attribute 'post_transform': {} is not supported", transform);
  }
}

constexpr auto machine_learning_table = std::to_array<Operator>({
    {"ArrayFeatureExtractor", "", array_feature_extractor},
    {"Binarizer", "threshold", binarizer},
    {"LabelEncoder",
     "default_float default_int64 default_string default_tensor keys_floats keys_int64s "
     "keys_strings keys_tensor values_floats values_int64s values_strings values_tensor",
     label_encoder},
    {"TreeEnsemble",
     "aggregate_function leaf_targetids leaf_weights membership_values n_targets nodes_falseleafs "
     "nodes_falsenodeids nodes_featureids nodes_hitrates nodes_missing_value_tracks_true "
     "nodes_modes nodes_splits nodes_trueleafs nodes_truenodeids post_transform tree_roots",
     tree_ensemble},
});

}  // namespace

std::span<const Operator> machine_learning_operators() { return machine_learning_table; }

}  // namespace foveal::onnx
