#include "check/check.h"

#include <algorithm>

#include "check/cases.h"
#include "core/float_mode.h"
#include "core/stop_signal.h"
#include "runtime/model.h"

namespace foveal {
namespace {

/// The outputs of a case as those of a program: each is a part of one.
class Joined {
 public:
  Joined(const CheckCase::Outputs& outputs, bool joins) {
    std::vector<std::vector<Value>> groups;
    for (const CheckCase::Output& output : outputs) {
      const Value value = output.value;
      auto group =
          std::ranges::find(groups, value.dtype(), [](auto& parts) { return parts[0].dtype(); });
      if (!joins || group == groups.end()) group = groups.emplace(groups.end());
      int64_t offset = 0;
      for (const Value earlier : *group) offset += earlier.type().bytes();
      parts_.push_back({value.type(), group - groups.begin(), offset});
      group->push_back(joins ? reshape(value, {value.size()}) : value);
    }
    for (const std::vector<Value>& group : groups)
      values_.push_back(joins ? concat(group, 0) : group[0]);
  }

  const std::vector<Value>& values() const { return values_; }
  /// Output `index` of the case, within the program's `results`.
  Tensor part(size_t index, std::span<const Tensor> results) const {
    const Part& part = parts_[index];
    return {part.type, results[part.value].data() + part.offset};
  }

 private:
  struct Part {
    Type type;
    int64_t value;
    int64_t offset;
  };

  std::vector<Value> values_;
  std::vector<Part> parts_;
};

bool run_is_refused(const RandomProgram& program, const Plan& plan) {
  try {
    program.run_plan(plan, nullptr, nullptr);
  } catch (const Error& error) {
    return error.code() == ErrorCode::invalid_argument;
  }
  return false;
}

void run_case(const CheckCase& given, int seed, Backend& backend, CaseResult& result) {
  RandomProgram program(seed);
  const CheckCase::Outputs outputs = given.build(program);
  const Joined joined(outputs, given.is_pointwise);
  const std::unique_ptr<Plan> plan = program.compile(backend, joined.values());
  for (const Placement& step : plan->placements()) {
    if (!step.cpu_reason.empty()) result.on_cpu.push_back(step.kernel + ": " + step.cpu_reason);
  }
  if (given.is_refused) {
    if (!run_is_refused(program, *plan)) result.failures.emplace_back("the run was not refused");
    return;
  }
  // Near their zeros, functions are accurate beside their argument rather than their result.
  const std::optional<double> floor = given.is_pointwise ? std::optional(0.05) : std::nullopt;
  const std::vector<Tensor> expected = program.evaluated();
  const auto compare = [&](const Device* device, std::string_view note) {
    const std::vector<Tensor> actual = program.run_plan(*plan, device, nullptr);
    for (size_t i = 0; i < outputs.size(); ++i) {
      const double tolerance = is_float(outputs[i].value.dtype()) ? given.tolerance : 0;
      if (const auto found = first_difference(joined.part(i, actual), joined.part(i, expected),
                                              tolerance, floor)) {
        result.failures.push_back(fmt::format("{}{}: {}", outputs[i].name, note, *found));
      }
    }
  };
  compare(nullptr, "");
  if (plan->device() != nullptr && result.failures.empty())
    compare(plan->device(), ", with tensors on the device");
}

}  // namespace

std::vector<CaseResult> check_device(const std::string& id,
                                     FunctionRef<void(size_t, size_t)> progress) {
  const FloatMode float_mode;
  // Empty ones, for their back ends.
  const Model exact({}, {.device = id});
  const Model fast({}, {.device = id, .precision = Precision::fast});
  const std::vector<CheckCase> cases = check_cases();
  std::vector<CaseResult> results;
  for (const CheckCase& given : cases) {
    check_stop();
    progress(results.size(), cases.size());
    CaseResult& result = results.emplace_back(CaseResult{given.name});
    try {
      Backend& backend = (given.precision == Precision::fast ? fast : exact).backend();
      run_case(given, static_cast<int>(results.size()), backend, result);
    } catch (const Error& error) {
      result.failures.emplace_back(error.what());
    }
  }
  progress(cases.size(), cases.size());
  return results;
}

}  // namespace foveal
