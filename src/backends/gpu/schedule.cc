#include "backends/gpu/schedule.h"

#include <algorithm>
#include <climits>
#include <map>

#include "backends/gpu/segments.h"
#include "core/memory.h"
#include "passes/memory_plan.h"
#include "passes/rewriter.h"

namespace foveal::gpu {
namespace {

/// What the vendors' libraries work best with.
constexpr int64_t block_alignment = 256;

/// When each of some blocks is needed.
class Lifetimes {
 public:
  void touch(int block, int64_t bytes, size_t time) {
    if (block >= std::ssize(lives_)) lives_.resize(block + 1, {0, INT_MAX, 0});
    Lifetime& life = lives_[block];
    life = {bytes, std::min(life.first, static_cast<int>(time)),
            std::max(life.last, static_cast<int>(time))};
  }
  MemoryPlan plan(size_t blocks, int64_t alignment) {
    lives_.resize(blocks);
    return plan_memory(lives_, alignment);
  }

 private:
  std::vector<Lifetime> lives_;
};

class Scheduler {
 public:
  Scheduler(Schedule& schedule, const Program& program, Backend& cpu)
      : schedule_(schedule), list_(schedule.list), program_(program), cpu_(cpu) {
    for (int i = 0; const Id id : program.inputs()) at(crossing_of(id)).input = i++;
  }

  void add(const Segment& segment) {
    Program part = extract(program_, segment.inputs, segment.outputs);
    segment.is_on_device ? add_on_device(segment, std::move(part))
                         : add_on_cpu(segment, std::move(part));
  }

  void lay_out() {
    for (const Id id : program_.outputs()) {
      const int output = schedule_.outputs.emplace_back(crossing_of(id));
      at(output).is_from_cpu ? touch_host(output) : touch(*at(output).place, list_.steps.size());
    }
    for (const size_t time : {size_t{0}, list_.steps.size()})
      touch({{}, StepList::check_block}, time);
    const MemoryPlan device = on_device_.plan(list_.blocks.size(), block_alignment);
    for (size_t i = 0; i < list_.blocks.size(); ++i) {
      if (list_.blocks[i].buffer == 0) list_.blocks[i].offset = device.offsets[i];
    }
    schedule_.device_bytes = device.bytes;

    const MemoryPlan host = on_host_.plan(schedule_.crossings.size(), cache_line_bytes);
    for (size_t i = 0; i < host.offsets.size(); ++i)
      schedule_.crossings[i].host_offset = host.offsets[i];
    size_t pointers = 0;
    int64_t plan_bytes = 0;
    for (const Leg& leg : schedule_.legs) {
      pointers = std::max(pointers, leg.inputs.size() + leg.outputs.size());
      if (leg.plan) plan_bytes = std::max(plan_bytes, leg.plan->workspace_bytes());
    }
    schedule_.checks_offset = host.bytes;
    schedule_.pointers_offset = host.bytes + list_.blocks[StepList::check_block].bytes;
    schedule_.plan_offset =
        round_up(schedule_.pointers_offset + pointers * sizeof(void*), cache_line_bytes);
    schedule_.host_bytes = schedule_.plan_offset + plan_bytes;
  }

 private:
  Crossing& at(int crossing) { return schedule_.crossings[crossing]; }
  int crossing_of(Id id) {
    const auto [entry, is_new] = crossings_.try_emplace(id, static_cast<int>(crossings_.size()));
    if (is_new) schedule_.crossings.push_back({program_[id].type.bytes()});
    return entry->second;
  }
  void touch(const Place& place, size_t step) {
    const Block& block = list_.blocks[place.block];
    if (block.buffer == 0) on_device_.touch(place.block, block.bytes, step);
  }
  /// In the leg that is being added.
  void touch_host(int crossing) {
    on_host_.touch(crossing, at(crossing).bytes, schedule_.legs.size());
  }

  void add_on_cpu(const Segment& segment, Program part) {
    Leg leg{.plan = cpu_.compile(std::move(part))};
    for (const Id id : segment.inputs) {
      const int input = leg.inputs.emplace_back(crossing_of(id));
      touch_host(input);
      if (at(input).is_from_cpu) continue;
      leg.arrivals.push_back(input);
      if (at(input).input < 0) touch(*at(input).place, list_.steps.size());
    }
    for (const Id id : segment.outputs) {
      const int output = leg.outputs.emplace_back(crossing_of(id));
      at(output).is_from_cpu = true;
      touch_host(output);
    }
    schedule_.legs.push_back(std::move(leg));
    std::ranges::copy(segment.obstacles, std::back_inserter(schedule_.placements));
  }

  void add_on_device(const Segment& segment, Program part) {
    const size_t first = list_.steps.size();
    std::vector<int> arrivals;
    std::vector<Place> inputs;
    for (const Id id : segment.inputs) {
      const int input = crossing_of(id);
      if (!at(input).place) {
        at(input).place = list_.new_place(program_[id].type);
        touch(*at(input).place, first);
        arrivals.push_back(input);
      }
      inputs.push_back(*at(input).place);
    }
    const std::vector<Place> outputs =
        list_.add(std::make_shared<Program>(std::move(part)), inputs);
    for (size_t i = 0; i < outputs.size(); ++i)
      at(crossing_of(segment.outputs[i])).place = outputs[i];

    std::map<int, size_t> first_reads;
    for (size_t time = first; time < list_.steps.size(); ++time) {
      const DeviceStep& step = list_.steps[time];
      for (const Place& place : step.inputs) {
        first_reads.try_emplace(place.block, time);
        touch(place, time);
      }
      for (const Place& place : step.outputs) touch(place, time);
      schedule_.placements.push_back(
          {step.name(), step.origin != nullptr ? *step.origin : "", step.result, {}});
    }
    const auto first_read = [&](int crossing) {
      const auto found = first_reads.find(at(crossing).place->block);
      return found != first_reads.end() ? found->second : first;
    };
    std::ranges::stable_sort(arrivals, {}, first_read);
    add_legs(first, arrivals, first_read);
  }

  /// Large inputs that the first steps do not read are uploaded in pieces, while those steps run.
  void add_legs(size_t first, std::span<const int> arrivals, FunctionRef<size_t(int)> first_read) {
    // A leg has its own cost: it is compiled, and launched, apart.
    constexpr int64_t least_piece_bytes = 1 << 20;
    constexpr int64_t most_pieces = 8;
    int64_t left = 0;
    for (const int arrival : arrivals) left += at(arrival).bytes;
    const int64_t piece_bytes = std::max(left / most_pieces, least_piece_bytes);
    Leg leg{.first_step = first};
    for (int64_t piece = 0; const int arrival : arrivals) {
      const size_t step = first_read(arrival);
      if (step > leg.first_step && left >= least_piece_bytes &&
          (!leg.overlaps || piece >= piece_bytes)) {
        leg.end_step = step;
        schedule_.legs.push_back(std::exchange(leg, {.first_step = step, .overlaps = true}));
        piece = 0;
      }
      leg.arrivals.push_back(arrival);
      if (at(arrival).is_from_cpu) touch_host(arrival);
      piece += at(arrival).bytes;
      left -= at(arrival).bytes;
    }
    leg.end_step = list_.steps.size();
    schedule_.legs.push_back(std::move(leg));
  }

  Schedule& schedule_;
  StepList& list_;
  const Program& program_;
  Backend& cpu_;
  std::map<Id, int> crossings_;
  Lifetimes on_device_;
  Lifetimes on_host_;
};

}  // namespace

Schedule::Schedule(const Program& program, const Target& target, WeightStore& weights, Backend& cpu)
    : list(target, weights) {
  Scheduler scheduler(*this, program, cpu);
  for (const Segment& segment : find_segments(program, target)) scheduler.add(segment);
  scheduler.lay_out();
}

}  // namespace foveal::gpu
