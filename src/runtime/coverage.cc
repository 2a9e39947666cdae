#include "runtime/coverage.h"

#include <unordered_map>
#include <unordered_set>

#include "ir/layout.h"
#include "passes/merged_origins.h"

namespace foveal {
namespace {

using Origin = const std::string*;

/// An instruction of the program as it was lowered, which is work for every run.
struct Lowered {
  Origin origin;
  Origin reader;  ///< Of the first instruction that reads it, or of the loop that it is in.
  bool is_view;
};

/// Readers come after what they read.
void list_work(const Program& program, Origin loop, std::vector<Lowered>& work) {
  const std::vector<Id> needed = dependencies(program, program.outputs());
  std::vector<Origin> readers(program.size(), loop);
  for (size_t i = needed.size(); loop == nullptr && i-- > 0;) {
    const Instruction& reader = program[needed[i]];
    for (const Id operand : reader.operands) {
      if (program[operand].origin != reader.origin) readers[operand] = reader.origin;
    }
  }
  for (const Id id : needed) {
    const Instruction& instruction = program[id];
    if (instruction.is_constant || instruction.origin == nullptr) continue;
    if (instruction.as<prim::Input>() != nullptr) continue;
    if (const auto* inner = instruction.as<prim::Loop>()) {
      list_work(*inner->body, instruction.origin, work);
    }
    work.push_back({instruction.origin, readers[id], is_view(instruction)});
  }
}

/// The first and the last kernel that an origin has a part in.
using KernelSpans =
    std::unordered_map<Origin, std::pair<PlanOutline::Kernel*, PlanOutline::Kernel*>>;

KernelSpans kernels_by_origin(PlanOutline& outline) {
  KernelSpans spans;
  for (PlanOutline::Step& step : outline.steps) {
    for (PlanOutline::Kernel& kernel : step.kernels) {
      for (const Origin origin : kernel.origins) {
        spans.try_emplace(origin, &kernel, &kernel).first->second.second = &kernel;
      }
    }
  }
  return spans;
}

}  // namespace

std::unique_ptr<Plan> compile_and_outline(Backend& backend, Program program, PlanOutline& outline) {
  std::vector<Lowered> work;
  list_work(program, nullptr, work);
  const MergedOrigins merged;
  std::unique_ptr<Plan> plan = backend.compile(std::move(program));
  plan->outline(outline);

  KernelSpans spans = kernels_by_origin(outline);
  const auto join = [&](Origin origin, PlanOutline::Kernel* kernel) {
    if (spans.try_emplace(origin, kernel, kernel).second) kernel->origins.push_back(origin);
  };
  for (const Lowered& each : work) {
    const auto target = merged.into.find(each.origin);
    if (each.is_view || target == merged.into.end()) continue;
    if (spans.contains(target->second)) join(each.origin, spans.at(target->second).second);
  }

  // What has left no trace is inside a pattern, which bears the origin of its last instruction.
  std::unordered_set<Origin> in_place(outline.origins_in_place.begin(),
                                      outline.origins_in_place.end());
  std::unordered_map<Origin, PlanOutline::Kernel*> read_by;
  const auto first_kernel_from = [&](Origin origin) {
    return spans.contains(origin) ? spans.at(origin).first : read_by[origin];
  };
  for (size_t i = work.size(); i-- > 0;) {
    const Lowered& each = work[i];
    if (each.reader != nullptr) read_by[each.origin] = first_kernel_from(each.reader);
    if (each.is_view) {
      outline.origins_in_place.push_back(each.origin);
    } else if (!in_place.contains(each.origin) && read_by[each.origin] != nullptr) {
      join(each.origin, read_by[each.origin]);
    }
  }
  return plan;
}

}  // namespace foveal
