#include "backends/cpu/schedule.h"

#include <algorithm>
#include <cstring>

#include "backends/cpu/bands.h"
#include "backends/cpu/chains.h"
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
  Scheduler(const Steps& steps, int inputs, int threads)
      : steps_(steps),
        inputs_(inputs),
        uses_(find_uses(steps)),
        chains_(find_chains(steps, uses_, threads)) {}

  Schedule finish(int outputs) {
    std::vector<int> phase_of;
    for (int phase = 0; const Chain& chain : chains_) phase_of.resize(chain.steps.end, phase++);
    std::vector<Lifetime> blocks(steps_.buffers.size());
    for (size_t i = 0; i < blocks.size(); ++i) {
      if (steps_.buffers[i].kind != Buffer::Kind::temporary || uses_[i].size() == 0) continue;
      blocks[i] = {steps_.buffers[i].bytes, phase_of[uses_[i].begin], phase_of[uses_[i].end - 1]};
    }
    std::vector<std::vector<PlacedStripe>> stripes;
    int threads = 1;
    for (const Chain& chain : chains_) {
      threads = std::max(threads, chain.threads);
      for (const PlacedStripe& placed : stripes.emplace_back(place_stripes(chain))) {
        for (const Stripe::Window& window : placed.stripe.windows) blocks[window.buffer].bytes = 0;
      }
    }

    schedule_.own_memory =
        round_up((1 + inputs_ + outputs) * int64_t{sizeof(void*)}, 2 * cache_line_bytes);
    MemoryPlan memory = plan_memory(blocks, cache_line_bytes);
    const int64_t shared_memory = schedule_.own_memory + threads * schedule_.own_bytes;
    schedule_.workspace_bytes = shared_memory + memory.bytes;
    schedule_.offsets = std::move(memory.offsets);
    for (size_t i = 0; i < blocks.size(); ++i) {
      schedule_.offsets[i] = blocks[i].bytes > 0 ? shared_memory + schedule_.offsets[i] : -1;
    }
    for (size_t i = 0; const Chain& chain : chains_) {
      Phase& phase = schedule_.phases.emplace_back(Phase{chain.steps});
      for (int thread = 0; thread < chain.threads; ++thread) {
        phase.shares.push_back(stripes[i].empty()
                                   ? tasks_for(chain.steps.begin, {thread, chain.threads})
                                   : tasks_for(stripes[i][thread], thread));
      }
      ++i;
    }
    return std::move(schedule_);
  }

 private:
  struct PlacedStripe {
    Stripe stripe;
    std::vector<int64_t> offsets;  ///< Of its windows, in its thread's own memory.
  };
  /// A window, with the offset in the workspace at which it lies.
  using PlacedWindow = std::pair<Stripe::Window, int64_t>;

  /// A thread's own memory holds the kernels' scratch, and after that the windows.
  std::vector<PlacedStripe> place_stripes(const Chain& chain) {
    int64_t scratch = 0;
    for (int64_t step = chain.steps.begin; step < chain.steps.end; ++step) {
      scratch = std::max(
          scratch, round_up(steps_.steps[step].kernel->traits().scratch_bytes, cache_line_bytes));
    }
    schedule_.own_bytes = std::max(schedule_.own_bytes, scratch);
    std::vector<PlacedStripe> placed;
    for (int thread = 0; chain.steps.size() > 1 && thread < chain.threads; ++thread) {
      Stripe stripe =
          Flow::of(steps_, uses_, chain.steps)->stripe({thread, chain.threads}, chain.bands);
      std::vector<Lifetime> blocks;
      for (const Stripe::Window& window : stripe.windows) {
        const Range steps = window.outlives_band ? chain.steps : uses_[window.buffer];
        blocks.push_back(
            {window.bytes, static_cast<int>(steps.begin), static_cast<int>(steps.end) - 1});
      }
      MemoryPlan memory = plan_memory(blocks, cache_line_bytes);
      for (int64_t& offset : memory.offsets) offset += scratch;
      schedule_.own_bytes = std::max(schedule_.own_bytes, scratch + memory.bytes);
      placed.push_back({std::move(stripe), std::move(memory.offsets)});
    }
    return placed;
  }

  std::vector<Task> tasks_for(const PlacedStripe& placed, int thread) {
    std::vector<PlacedWindow> windows;
    for (const Stripe::Window& window : placed.stripe.windows) {
      windows.emplace_back(window, schedule_.own_memory + thread * schedule_.own_bytes +
                                       placed.offsets[windows.size()]);
    }
    std::vector<Task> tasks;
    for (const auto& action : placed.stripe.actions) {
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

  /// A run stops only between tasks, so a share of over a second or so comes in pieces.
  std::vector<Task> tasks_for(int64_t index, Share share) {
    constexpr double most_cycles = 4e9;
    constexpr double most_pieces = 1024;
    const Kernel::Traits& traits = steps_.steps[index].kernel->traits();
    const double cycles = traits.splits ? traits.cycles / share.count : 0;
    const int pieces = static_cast<int>(std::min(1 + cycles / most_cycles, most_pieces));
    std::vector<Task> tasks;
    for (int piece = 0; piece < pieces; ++piece) {
      tasks.push_back(
          task_for(index, {}, {share.index * pieces + piece, share.count * pieces}, {}));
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
      default: return {nullptr, 0, std::max<int64_t>(schedule_.offsets[place.buffer], 0) + offset};
    }
  }

  const Steps& steps_;
  int inputs_;
  BufferUses uses_;
  std::vector<Chain> chains_;
  Schedule schedule_;
};

}  // namespace

Schedule make_schedule(const Steps& steps, int inputs, int outputs, int threads) {
  return Scheduler(steps, inputs, threads).finish(outputs);
}

}  // namespace foveal::cpu
