#include "backends/c/arena.h"

#include <algorithm>

namespace foveal::c {
namespace {

constexpr int64_t arena_alignment = 16;

/// Buffers outside the arena take no bytes.
std::vector<Lifetime> lifetimes_of(const Schedule& schedule) {
  std::vector<Lifetime> lifetimes(schedule.buffers.size(), {0, -1, -1});
  for (int index = 0; index < std::ssize(schedule.actions); ++index) {
    for (const size_t touched : schedule.actions[index].buffers) {
      const Buffer& buffer = schedule.buffers[touched];
      Lifetime& lifetime = lifetimes[touched];
      if (lifetime.first < 0)
        lifetime = {buffer.pointer.empty() ? buffer.type.bytes() : 0, index, index};
      lifetime.last = index;
    }
  }
  for (const auto& [first, last] : schedule.loops) {
    for (Lifetime& lifetime : lifetimes) {
      if (lifetime.first <= first && lifetime.last >= first)
        lifetime.last = std::max(lifetime.last, last);
    }
  }
  return lifetimes;
}

template <class Visit>
void for_each_operand(const Action& action, const Visit& visit) {
  for (const Step::Parameter& parameter : action.step.parameters) {
    if (parameter.kind == Step::Parameter::Kind::operand)
      visit(parameter, action.scope->buffers[parameter.id]);
  }
}

std::vector<SharedBlocks> possible_overlaps(const Schedule& schedule,
                                            std::span<const Lifetime> lifetimes,
                                            std::span<const Band> bands, bool keeps_apart) {
  std::vector<SharedBlocks> shared;
  for (int index = 0; index < std::ssize(schedule.actions); ++index) {
    const Action& action = schedule.actions[index];
    const auto holds_action = [&](const Band& band) {
      return band.first <= index && index <= band.last();
    };
    if (!action.is_step() || std::ranges::any_of(bands, holds_action)) continue;
    const size_t result = action.buffers.front();
    for_each_operand(action, [&](const Step::Parameter& operand, size_t buffer) {
      const bool may_share = operand.overlap.in_place || (operand.overlap.forwards && !keeps_apart);
      if (may_share && lifetimes[buffer].last == index && lifetimes[result].first == index &&
          lifetimes[buffer].bytes > 0 && lifetimes[result].bytes > 0 &&
          std::ranges::count(action.buffers, buffer) == 1) {
        shared.push_back({buffer, result, operand.overlap});
      }
    });
  }
  return shared;
}

/// All that a band touches lives as long as the band, but for scratch.
std::vector<Lifetime> within_bands(const Schedule& schedule, std::vector<Lifetime> lifetimes,
                                   std::span<const Band> bands) {
  for (const Band& band : bands) {
    for (int index = band.first; index <= band.last(); ++index) {
      for (const size_t buffer : schedule.actions[index].buffers) {
        if (schedule.buffers[buffer].is_scratch) continue;
        lifetimes[buffer].first = std::min(lifetimes[buffer].first, band.first);
        lifetimes[buffer].last = std::max(lifetimes[buffer].last, band.last());
      }
    }
    for (const auto& [buffer, ring] : band.rings) {
      lifetimes[buffer].bytes =
          ring.rows * ring.row_size * size_of(schedule.buffers[buffer].type.dtype);
    }
  }
  return lifetimes;
}

void place_in_band(Action& action, const Band& band) {
  action.placement.by_rows = true;
  const auto note = [&](Id id, size_t buffer) {
    if (band.rings.contains(buffer)) action.placement.rings[id] = band.rings.at(buffer);
  };
  note(action.root, action.buffers.front());
  for_each_operand(
      action, [&](const Step::Parameter& operand, size_t buffer) { note(operand.id, buffer); });
}

void place_over(Action& action, const SharedBlocks& pair, std::span<const Lifetime> lifetimes,
                const MemoryPlan& plan) {
  const int64_t lead = plan.offsets[pair.operand] - plan.offsets[pair.result];
  if (lead >= lifetimes[pair.result].bytes || -lead >= lifetimes[pair.operand].bytes) return;
  if (pair.overlap.forwards) {
    action.placement.overlaps = true;
    action.placement.backwards = lead < *pair.overlap.forwards;
    return;
  }
  for_each_operand(action, [&](const Step::Parameter& operand, size_t buffer) {
    if (buffer == pair.operand) action.placement.in_place = operand.id;
  });
}

}  // namespace

Arena lay_out(Schedule& schedule, bool keeps_apart) {
  std::vector<Lifetime> lifetimes = lifetimes_of(schedule);
  std::vector<SharedBlocks> shared = possible_overlaps(schedule, lifetimes, {}, keeps_apart);
  Arena arena{plan_arena(lifetimes, shared, arena_alignment), {}};
  if (const std::vector<Band> bands =
          keeps_apart ? std::vector<Band>() : find_bands(schedule, lifetimes, shared);
      !bands.empty()) {
    const std::vector<Lifetime> banded = within_bands(schedule, lifetimes, bands);
    const std::vector<SharedBlocks> still_shared =
        possible_overlaps(schedule, banded, bands, keeps_apart);
    const MemoryPlan plan = plan_arena(banded, still_shared, arena_alignment);
    if (plan.bytes < arena.plan.bytes) {
      arena = {plan, bands};
      lifetimes = banded;
      shared = still_shared;
    }
  }
  if (arena.plan.bytes > INT32_MAX)
    fail(ErrorCode::unsupported, "an arena of {} bytes is too large for 32-bit indices",
         arena.plan.bytes);
  // C has no arrays of size 0.
  arena.plan.bytes = std::max(arena.plan.bytes, arena_alignment);

  for (const Band& band : arena.bands) {
    for (int index = band.first; index <= band.last(); ++index)
      place_in_band(schedule.actions[index], band);
  }
  for (const SharedBlocks& pair : shared)
    place_over(schedule.actions[lifetimes[pair.result].first], pair, lifetimes, arena.plan);
  return arena;
}

}  // namespace foveal::c
