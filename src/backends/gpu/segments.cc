#include "backends/gpu/segments.h"

#include <algorithm>
#include <ranges>

#include "backends/gpu/legalize.h"
#include "ir/layout.h"

namespace foveal::gpu {
namespace {

/// A view is free wherever it is read, so it goes to the CPU if that spares a transfer.
void move_views(const Program& program, std::span<const Id> computed,
                std::vector<bool>& is_on_cpu) {
  std::vector<bool> comes_from_cpu = is_on_cpu;
  for (const Id id : computed) {
    if (is_view(program[id]) && comes_from_cpu[program[id].operands[0]]) comes_from_cpu[id] = true;
  }
  std::vector<bool> is_wanted_on_device(program.size());
  for (const Id id : program.outputs()) is_wanted_on_device[id] = !comes_from_cpu[id];
  for (const Id id : std::views::reverse(computed)) {
    if (is_view(program[id]) && !is_wanted_on_device[id]) is_on_cpu[id] = true;
    if (is_on_cpu[id]) continue;
    for (const Id operand : program[id].operands) is_wanted_on_device[operand] = true;
  }
}

/// The earliest segment of each instruction, when the first is on the device or is not; -1 for
/// inputs and constants.
std::vector<int> earliest_turns(const Program& program, std::span<const Id> computed,
                                const std::vector<bool>& is_on_cpu, bool starts_on_cpu) {
  std::vector<int> turns(program.size(), -1);
  for (const Id id : computed) {
    int turn = 0;
    for (const Id operand : program[id].operands) turn = std::max(turn, turns[operand]);
    turns[id] = turn + ((turn % 2 == 0) == (is_on_cpu[id] == starts_on_cpu) ? 0 : 1);
  }
  return turns;
}

void sort_uniquely(std::vector<Id>& ids) {
  std::ranges::sort(ids);
  ids.erase(std::ranges::unique(ids).begin(), ids.end());
}

}  // namespace

std::vector<Segment> find_segments(const Program& program, const Target& target) {
  const auto is_given = [&](Id id) {
    return program[id].is_constant || program[id].as<prim::Input>() != nullptr;
  };
  std::vector<Id> computed = dependencies(program, program.outputs(), is_given);
  std::erase_if(computed, is_given);
  std::vector<std::string> reasons(program.size());
  std::vector<bool> is_on_cpu(program.size());
  for (const Id id : computed) {
    reasons[id] = obstacle_to(target, program, id);
    is_on_cpu[id] = program[id].as<prim::Result>() != nullptr ? is_on_cpu[program[id].operands[0]]
                                                              : !reasons[id].empty();
  }
  move_views(program, computed, is_on_cpu);

  const std::vector<int> from_device = earliest_turns(program, computed, is_on_cpu, false);
  const std::vector<int> from_cpu = earliest_turns(program, computed, is_on_cpu, true);
  const bool starts_on_cpu =
      !computed.empty() && std::ranges::max(from_cpu) < std::ranges::max(from_device);
  const std::vector<int>& turns = starts_on_cpu ? from_cpu : from_device;
  std::vector<Segment> segments;
  const auto segment_of = [&](int turn) -> Segment& {
    while (std::ssize(segments) <= turn)
      segments.push_back({(segments.size() % 2 == 0) != starts_on_cpu});
    return segments[turn];
  };
  for (const Id id : computed) {
    const Instruction& instruction = program[id];
    Segment& segment = segment_of(turns[id]);
    if (!reasons[id].empty()) {
      segment.obstacles.push_back({std::string(instruction.name()),
                                   instruction.origin != nullptr ? *instruction.origin : "",
                                   instruction.result_types().front(), reasons[id]});
    }
    for (const Id operand : instruction.operands) {
      if (program[operand].is_constant || turns[operand] == turns[id]) continue;
      segment.inputs.push_back(operand);
      if (turns[operand] >= 0) segments[turns[operand]].outputs.push_back(operand);
    }
  }
  // An input or a constant that is also an output passes through the device.
  for (const Id id : program.outputs()) {
    Segment& segment = segment_of(turns[id] >= 0 ? turns[id] : (starts_on_cpu ? 1 : 0));
    segment.outputs.push_back(id);
    if (program[id].as<prim::Input>() != nullptr) segment.inputs.push_back(id);
  }
  std::erase_if(segments, [](const Segment& segment) { return segment.outputs.empty(); });
  for (Segment& segment : segments) {
    sort_uniquely(segment.inputs);
    sort_uniquely(segment.outputs);
  }
  return segments;
}

}  // namespace foveal::gpu
