#include "backends/outline.h"

#include <algorithm>
#include <map>

#include "backends/gpu/plan.h"

namespace foveal::gpu {

void GpuPlan::outline(PlanOutline& outline) const {
  const StepList& list = schedule_->list;
  std::map<int, PlanOutline::Buffer> buffers;
  const auto touch = [&](const Place& place) {
    const Block& block = list.blocks[place.block];
    if (block.buffer != 0) return;
    const int now = static_cast<int>(outline.steps.size());
    buffers.try_emplace(place.block, PlanOutline::Buffer{block.offset, block.bytes, now})
        .first->second.last = now;
  };
  for (const Leg& leg : schedule_->legs) {
    if (leg.plan) {
      PlanOutline on_cpu;
      leg.plan->outline(on_cpu);
      std::ranges::move(on_cpu.steps, std::back_inserter(outline.steps));
      std::ranges::copy(on_cpu.origins_in_place, std::back_inserter(outline.origins_in_place));
    }
    for (size_t i = leg.first_step; i < leg.end_step; ++i) {
      const DeviceStep& step = list.steps[i];
      std::ranges::for_each(step.inputs, touch);
      std::ranges::for_each(step.outputs, touch);
      outline.steps.push_back(
          {.kernels = {{step.name(), step.result, list.origins_of(step)}}, .is_on_device = true});
    }
  }
  std::ranges::copy(list.origins_in_place(), std::back_inserter(outline.origins_in_place));
  for (const auto& [block, buffer] : buffers) outline.buffers.push_back(buffer);
}

}  // namespace foveal::gpu
