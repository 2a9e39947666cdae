#include "backends/outline.h"

#include <algorithm>
#include <unordered_map>

#include "backends/cpu/plan.h"

namespace foveal::cpu {

void CpuPlan::outline(PlanOutline& outline) const {
  // Finding the groups again spares every other plan from keeping them.
  const std::vector<Group> groups = find_groups(*program_, weights_ != nullptr);
  std::unordered_map<Id, std::vector<const std::string*>> origins;
  for (const Group& group : groups) {
    for (const Id id : group.members) origins[group.root()].push_back((*program_)[id].origin);
  }

  std::vector<bool> has_step(program_->size());
  std::vector<int> phase_of;
  for (const Phase& phase : schedule_.phases) {
    phase_of.resize(phase.steps.end, static_cast<int>(outline.steps.size()));
    PlanOutline::Step& outlined = outline.steps.emplace_back();
    outlined.threads = static_cast<int>(phase.shares.size());
    outline.scratch_bytes = std::max(outline.scratch_bytes,
                                     schedule_.own_memory + outlined.threads * schedule_.own_bytes);
    for (const Step& step : steps_.in(phase.steps)) {
      const Place& result = step.outputs.back();
      outlined.kernels.push_back({std::string(step.kernel->traits().name),
                                  {result.dtype, result.shape()},
                                  origins[step.root]});
      has_step[step.root] = true;
    }
  }
  for (const Group& group : groups) {
    if (!has_step[group.root()])
      outline.origins_in_place.push_back((*program_)[group.root()].origin);
  }

  const BufferUses uses = find_uses(steps_);
  for (size_t i = 0; i < schedule_.offsets.size(); ++i) {
    if (schedule_.offsets[i] < 0) continue;
    outline.buffers.push_back({schedule_.offsets[i], steps_.buffers[i].bytes,
                               phase_of[uses[i].begin], phase_of[uses[i].end - 1]});
  }
}

}  // namespace foveal::cpu
