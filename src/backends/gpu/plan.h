#pragma once

#include <memory>
#include <string>

#include "backends/gpu/contexts.h"

namespace foveal::gpu {

/// What the plans of one model share.
struct Resources {
  const devices::Accelerator& device;
  Target target;
  std::unique_ptr<Backend> cpu;
  std::string cache_dir;
  WeightStore weights;
  ContextPool contexts;
};

/// Inputs are copied into the workspace and outputs out of it, so that the addresses in a binding
/// never change.
class GpuPlan final : public Plan {
 public:
  GpuPlan(const Program& program, Resources& resources);

  int64_t workspace_bytes() const override { return schedule_->host_bytes; }
  int64_t weight_bytes() const override;
  const Device* device() const override { return &resources_.device; }
  int64_t device_bytes() const override { return schedule_->device_bytes; }
  std::vector<Placement> placements() const override { return schedule_->placements; }
  void outline(PlanOutline& outline) const override;
  /// No output is written before all steps have succeeded.
  bool can_overwrite(int /*input*/, int /*output*/) const override { return true; }

  void prepare() override;
  void run(std::span<const void* const> inputs, std::span<void* const> outputs,
           std::byte* workspace, Profile* profile) const override;

 private:
  class Run;

  void run_tensors(std::span<const Tensor> inputs, std::span<const Tensor> outputs,
                   std::byte* workspace, Profile* profile) const override;

  Resources& resources_;
  std::shared_ptr<Schedule> schedule_;
  std::shared_ptr<const Compiled> compiled_;
};

}  // namespace foveal::gpu
