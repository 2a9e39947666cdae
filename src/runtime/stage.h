#pragma once

#include <memory>

#include <optional>
#include <vector>

#include "backends/backend.h"
#include "core/bounded_cache.h"
#include "graph/graph.h"

namespace foveal {

/// A part of a run: up to a value that a shape or branch depends on, or up to the end. Ids are
/// those of the lowered program, which is the same each time for the same inputs and guards.
struct Stage {
  /// What the run gives. Strings are known from lowering; the plan computes the rest, in order.
  struct Result {
    Type type;
    Tensor strings;
  };

  std::unique_ptr<Plan> plan;  ///< None if there is nothing to compute.
  std::vector<Id> inputs;

  // In every stage but the last.
  std::vector<std::pair<Id, Type>> exports;
  std::optional<Id> guard;  ///< The value that picks the next stage.

  // In the last stage.
  std::vector<OneOrMany<Result>> results;
};

/// The stages that a model ran last, each under a key made of the input shapes and earlier guards.
struct StageCache : BoundedCache<Stage> {
  static constexpr int capacity = 32;

  StageCache() : BoundedCache(capacity) {}
};

}  // namespace foveal
