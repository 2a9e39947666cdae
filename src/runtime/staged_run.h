#pragma once

#include <span>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "runtime/stage.h"

namespace foveal {

class Lowering;

using Datum = OneOrMany<Tensor>;

/// What a run needs, kept for the next one so that it need not allocate.
struct RunMemory {
  std::shared_ptr<std::byte> workspace;
  int64_t workspace_bytes = 0;
  std::vector<Tensor> inputs;          ///< All but strings, by their ids in the lowered program.
  std::vector<const Tensor*> outputs;  ///< Of the stage at hand.
  std::vector<const void*> input_pointers;
  std::vector<void*> output_pointers;
};

/// One run of a model. It follows cached stages as far as they go; from there it lowers the graph,
/// and compiles and runs a stage whenever lowering needs a value that depends on data.
class StagedRun final : private DataSource {
 public:
  StagedRun(const Module& module, Backend& backend, StageCache& cache, RunMemory& memory,
            Profile* profile)
      : module_(module), backend_(backend), cache_(cache), memory_(memory), profile_(profile) {}

  void run(std::span<const Datum> inputs, std::span<const Symbol> wanted, std::span<Datum> outputs,
           const Device* output_device);

 private:
  void take_inputs(std::span<const Datum> inputs, std::span<const Symbol> wanted,
                   std::span<const Datum> outputs);
  std::shared_ptr<const Stage> lower(std::span<const Datum> inputs, std::span<const Symbol> wanted);
  Tensor fetch(Id id) override;
  std::vector<Id> exports_with(Id guard) const;
  void compile(Stage& stage, std::span<const Id> outputs) const;
  void keep(const std::shared_ptr<Stage>& stage);

  void run_to_guard(const Stage& stage);
  void run_to_end(const Stage& stage, std::span<const Symbol> wanted, std::span<Datum> outputs,
                  const Device* output_device);
  void run_plan(const Stage& stage);
  void run_with_devices(const Stage& stage);

  bool is_known(Id id) const { return id < std::ssize(memory_.inputs) || computed_.contains(id); }
  const Tensor& known(Id id) const {
    return id < std::ssize(memory_.inputs) ? memory_.inputs[id] : computed_.at(id);
  }

  const Module& module_;
  Backend& backend_;
  StageCache& cache_;
  RunMemory& memory_;
  Profile* profile_;

  Fingerprint key_ = 0;  // Of the next stage.
  int stages_run_ = 0;
  std::unordered_map<Id, Tensor> computed_;

  // While lowering.
  const Program* program_ = nullptr;
  const Lowering* lowering_ = nullptr;
  std::unordered_set<Id> guards_;
};

}  // namespace foveal
