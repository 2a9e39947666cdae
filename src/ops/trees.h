#pragma once

#include <vector>

#include "ir/primitives.h"

namespace foveal::ops {

struct Forest {
  /// In the order of ONNX's numbers, as is `Aggregate`.
  enum class Test : uint8_t { less_equal, less, greater_equal, greater, equal, not_equal, member };
  enum class Aggregate : uint8_t { mean, sum, min, max };

  struct Branch {
    int64_t index;
    bool is_leaf;
  };
  struct Fork {
    int64_t feature;
    Test test;
    double threshold;
    std::vector<double> members;
    bool nan_passes;
    Branch if_true;
    Branch if_false;
  };
  struct Leaf {
    int64_t target;
    double weight;
  };

  std::vector<Fork> forks;
  std::vector<Leaf> leaves;
  std::vector<int64_t> roots;
  int64_t targets = 0;
  Aggregate aggregate = Aggregate::sum;
};

/// [N, targets]: the weights of the leaves that each row of `x` [N, features] reaches, joined for
/// each target. A target that it does not reach gets 0.
Value tree_ensemble(Value x, Forest forest);

}  // namespace foveal::ops
