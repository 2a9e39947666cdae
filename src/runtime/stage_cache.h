#pragma once

#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "backends/backend.h"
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
class StageCache {
 public:
  static constexpr int capacity = 32;

  std::shared_ptr<const Stage> find(Fingerprint key);
  void insert(Fingerprint key, std::shared_ptr<const Stage> stage);

 private:
  std::mutex mutex_;
  std::vector<std::pair<Fingerprint, std::shared_ptr<const Stage>>> entries_;  // Latest first.
};

}  // namespace foveal
