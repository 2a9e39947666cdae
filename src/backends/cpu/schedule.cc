#include "backends/cpu/schedule.h"

#include <algorithm>
#include <cstring>

#include "backends/cpu/bands.h"
#include "core/arithmetic.h"
#include "core/memory.h"
#include "passes/memory_plan.h"

namespace foveal::cpu {
namespace {

/// Moves `band.count` bytes from its first operand to its second.
class SlideKernel final : public Kernel {
 public:
  void run(const Work& work) const override {
    std::memmove(work.operand<std::byte>(1), work.operand<std::byte>(0), work.band.count);
  }
};

const SlideKernel slide_kernel;

class Scheduler {
 public:
  Scheduler(const Steps& steps, int inputs, int outputs, int threads)
      : steps_(steps),
        inputs_(inputs),
        uses_(find_uses(steps)),
        chains_(find_chains(steps, uses_, threads)) {
    // Blocks of the workspace: the buffers, the table of bases, then each phase's own memory.
    blocks_.resize(steps.buffers.size());
    blocks_.push_back({static_cast<int64_t>((1 + inputs + outputs) * sizeof(void*)), -1,
                       static_cast<int>(chains_.size())});
    std::vector<int> phase_of;
    for (int phase = 0; const Chain& chain : chains_) phase_of.resize(chain.steps.end, phase++);
    for (size_t i = 0; i < steps.buffers.size(); ++i) {
      if (steps.buffers[i].kind != Buffer::Kind::temporary || uses_[i].size() == 0) continue;
      blocks_[i] = {steps.buffers[i].bytes, phase_of[uses_[i].begin], phase_of[uses_[i].end - 1]};
    }
  }

  Schedule finish() {
    const size_t first_own_block = blocks_.size();
    std::vector<std::vector<Stripe>> stripes;
    for (const Chain& chain : chains_) stripes.push_back(reserve_memory(chain));
    memory_ = plan_memory(blocks_, cache_line_bytes);
    schedule_.workspace_bytes = memory_.bytes;
    for (size_t i = 0; i < chains_.size(); ++i) {
      Phase& phase = schedule_.phases[i];
      phase.scratch = memory_.offsets[first_own_block + i];
      for (int thread = 0; thread < chains_[i].threads; ++thread) {
        if (stripes[i].empty()) {
          phase.shares.push_back(
              {task_for(phase.steps.begin, {}, {thread, chains_[i].threads}, {})});
        } else {
          phase.shares.push_back(
              tasks_for(stripes[i][thread], phase.scratch + (thread + 1) * phase.scratch_bytes));
        }
      }
    }
    return std::move(schedule_);
  }

 private:
  /// A window, with the offset in the workspace at which it lies.
  using PlacedWindow = std::pair<Stripe::Window, int64_t>;

  /// Each thread's memory holds the kernels' scratch at its start, and the windows at its end.
  std::vector<Stripe> reserve_memory(const Chain& chain) {
    int64_t scratch = 0;
    for (int64_t step = chain.steps.begin; step < chain.steps.end; ++step) {
      scratch = std::max(
          scratch, round_up(steps_.steps[step].kernel->traits().scratch_bytes, cache_line_bytes));
    }
    std::vector<Stripe> stripes;
    int64_t bytes = scratch;
    for (int thread = 0; chain.steps.size() > 1 && thread < chain.threads; ++thread) {
      int64_t total = scratch;
      for (const Stripe::Window& window :
           stripes.emplace_back(plan_stripe(steps_, uses_, chain, thread)).windows) {
        total += round_up(window.bytes, cache_line_bytes);
        blocks_[window.buffer].bytes = 0;
      }
      bytes = std::max(bytes, total);
    }
    const auto phase = static_cast<int>(schedule_.phases.size());
    blocks_.push_back({bytes * chain.threads, phase, phase});
    schedule_.phases.push_back({.steps = chain.steps, .scratch_bytes = bytes});
    return stripes;
  }

  std::vector<Task> tasks_for(const Stripe& stripe, int64_t end) {
    std::vector<PlacedWindow> windows;
    for (const Stripe::Window& window : stripe.windows)
      windows.emplace_back(window, end -= round_up(window.bytes, cache_line_bytes));
    std::vector<Task> tasks;
    for (const auto& action : stripe.actions) {
      if (const auto* run = std::get_if<Stripe::Run>(&action)) {
        tasks.push_back(task_for(run->step, run->band, {}, windows));
        continue;
      }
      const auto& slide = std::get<Stripe::Slide>(action);
      auto& [window, offset] = windows[slide.window];
      window.start += slide.distance;
      if (slide.kept == 0) continue;
      tasks.push_back({&slide_kernel, nullptr, schedule_.addresses.size(), {.count = slide.kept}});
      schedule_.addresses.push_back({nullptr, 0, offset + slide.distance});
      schedule_.addresses.push_back({nullptr, 0, offset});
    }
    return tasks;
  }

  Task task_for(int64_t index, Band band, Share share, std::span<const PlacedWindow> windows) {
    const Step& step = steps_.steps[index];
    const Task task{step.kernel.get(), step.origin, schedule_.addresses.size(), band, share};
    for (const std::vector<Place>* places : {&step.inputs, &step.outputs}) {
      for (const Place& place : *places) schedule_.addresses.push_back(address_of(place, windows));
    }
    return task;
  }

  Address address_of(const Place& place, std::span<const PlacedWindow> windows) const {
    const int64_t offset = place.layout.offset * size_of(place.dtype);
    for (const auto& [window, at] : windows) {
      // Where the buffer would start, were all of it there.
      if (window.buffer == place.buffer) return {nullptr, 0, at - window.start + offset};
    }
    const Buffer& buffer = steps_.buffers[place.buffer];
    switch (buffer.kind) {
      case Buffer::Kind::input: return {nullptr, 1 + buffer.index, offset};
      case Buffer::Kind::output: return {nullptr, 1 + inputs_ + buffer.index, offset};
      case Buffer::Kind::weight: return {buffer.weight.get(), 0, offset};
      default: return {nullptr, 0, memory_.offsets[place.buffer] + offset};
    }
  }

  const Steps& steps_;
  int inputs_;
  BufferUses uses_;
  std::vector<Chain> chains_;
  std::vector<Lifetime> blocks_;
  MemoryPlan memory_;
  Schedule schedule_;
};

}  // namespace

Schedule make_schedule(const Steps& steps, int inputs, int outputs, int threads) {
  return Scheduler(steps, inputs, outputs, threads).finish();
}

}  // namespace foveal::cpu
