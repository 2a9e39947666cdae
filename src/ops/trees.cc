#include "ops/trees.h"

#include <algorithm>
#include <cmath>
#include <optional>

#include "ops/checks.h"

namespace foveal::ops {
namespace {

void check(const Forest& forest, int64_t features) {
  const auto require_within = [](int64_t index, int64_t count, std::string_view what) {
    require(index >= 0 && index < count, "a tree refers to {} {} of {}", what, index, count);
  };
  const auto require_branch = [&](Forest::Branch branch) {
    branch.is_leaf ? require_within(branch.index, std::ssize(forest.leaves), "leaf")
                   : require_within(branch.index, std::ssize(forest.forks), "node");
  };
  for (const int64_t root : forest.roots) require_branch({root, false});
  for (const Forest::Leaf& leaf : forest.leaves)
    require_within(leaf.target, forest.targets, "target");
  for (const Forest::Fork& fork : forest.forks) {
    require_within(fork.feature, features, "feature");
    require_branch(fork.if_true);
    require_branch(fork.if_false);
  }
}

bool passes(const Forest::Fork& fork, double x) {
  if (fork.nan_passes && std::isnan(x)) return true;
  using enum Forest::Test;
  switch (fork.test) {
    case less_equal: return x <= fork.threshold;
    case less: return x < fork.threshold;
    case greater_equal: return x >= fork.threshold;
    case greater: return x > fork.threshold;
    case equal: return x == fork.threshold;
    case not_equal: return x != fork.threshold;
    default: return std::ranges::count(fork.members, x) > 0;
  }
}

const Forest::Leaf& descend(const Forest& forest, int64_t root, const double* features) {
  Forest::Branch at{root, false};
  for (size_t depth = 0; !at.is_leaf; ++depth) {
    require(depth < forest.forks.size(), "the tree at node {} has a cycle", root);
    const Forest::Fork& fork = forest.forks[at.index];
    at = passes(fork, features[fork.feature]) ? fork.if_true : fork.if_false;
  }
  return forest.leaves[at.index];
}

double joined(const Forest& forest, std::optional<double> score, double weight) {
  using enum Forest::Aggregate;
  switch (forest.aggregate) {
    case min: return std::min(score.value_or(weight), weight);
    case max: return std::max(score.value_or(weight), weight);
    case sum: return score.value_or(0) + weight;
    default: return score.value_or(0) + weight / static_cast<double>(forest.roots.size());
  }
}

}  // namespace

Value tree_ensemble(Value x, Forest forest) {
  require_rank(x, "the input", 2);
  check(forest, x.dim(1));
  const Type type{DType::f64, {x.dim(0), forest.targets}};
  const auto run = [trees = std::make_shared<const Forest>(std::move(forest))](
                       std::span<const Tensor> operands, std::span<const Tensor> results) {
    const Shape& shape = operands[0].shape();
    double* y = results[0].elements<double>().data();
    std::vector<std::optional<double>> scores;
    for (int64_t row = 0; row < shape[0]; ++row) {
      scores.assign(trees->targets, std::nullopt);
      for (const int64_t root : trees->roots) {
        const Forest::Leaf& leaf =
            descend(*trees, root, &operands[0].elements<double>()[row * shape[1]]);
        scores[leaf.target] = joined(*trees, scores[leaf.target], leaf.weight);
      }
      for (const std::optional<double>& score : scores) *y++ = score.value_or(0);
    }
  };
  return cast(host(x.program(), "tree ensemble", run, {{cast(x, DType::f64)}}, {type}).front(),
              x.dtype());
}

}  // namespace foveal::ops
