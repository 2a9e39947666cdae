#pragma once

#include <memory>
#include <span>
#include <unordered_map>

#include "backends/backend.h"
#include "ops/updates.h"
#include "runtime/model.h"
#include "train/programs.h"
#include "train/state.h"

namespace foveal::train {

/// The model's inputs in its order, and the labels, which may have no data.
struct Batch {
  std::vector<Tensor> inputs;
  Tensor labels;
};

struct StepReport {
  StepFigures figures;
  bool has_updated = false;
  bool was_skipped = false;
};

/// Trains a module. It is for one thread at a time.
class Trainer {
 public:
  Trainer(Module module, const Options& options, const ModelOptions& running);

  const Network& network() const { return network_; }
  State& state() { return state_; }
  const State& state() const { return state_; }
  int64_t workspace_bytes() const { return workspace_bytes_; }
  void set_rate(double rate);

  StepReport step(const Batch& batch, Profile* profile = nullptr);
  /// These two are in inference mode, and change nothing.
  StepFigures evaluate(const Batch& batch);
  std::vector<Tensor> predict(const Batch& batch);

  /// The module with the weights as they are now.
  Module trained_module() const;

 private:
  enum class Job : uint8_t { update, accumulate, evaluate, predict };

  struct Compiled {
    std::unique_ptr<Plan> plan;
    std::vector<Type> input_types;
    std::vector<Type> output_types;
    /// A step writes each output after its figures into the state, unless it has a spare array
    /// here, which then replaces the state's.
    std::vector<Tensor> spares;
    std::vector<int> replaces;
  };

  void check(const Batch& batch) const;
  Compiled& compiled_for(Job job, const Batch& batch);
  Compiled compile(Job job, const BatchTypes& batch) const;
  void run(const Compiled& compiled, const Batch& batch, std::span<const Tensor> outputs,
           Profile* profile);
  ops::UpdateTerms<float> update_terms() const;
  void count_update(bool is_applied);

  Options options_;
  Network network_;
  State state_;
  Model device_;  // An empty one, for its back end.
  std::unordered_map<Fingerprint, Compiled> plans_;
  std::shared_ptr<std::byte> workspace_;
  int64_t workspace_bytes_ = 0;
};

}  // namespace foveal::train
