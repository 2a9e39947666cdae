#include "gpu_trial.h"

namespace foveal {

void GpuTest::SetUp() {
  try {
    device = devices::open_device("opencl");
  } catch (const Error& error) {
    GTEST_SKIP() << error.what();
  }
  traits = device->traits();
  traits.compute_units = 132;
  traits.has_tensor_cores = true;
}

std::string GpuTest::check(RandomProgram& program, const std::vector<Value>& outputs,
                           double tolerance) const {
  const auto planner = backend();
  const auto plan = program.compile(*planner, outputs);
  std::string steps;
  for (const Placement& step : plan->placements())
    steps += (steps.empty() ? "" : ", ") +
             (step.cpu_reason.empty() ? step.kernel : "cpu: " + step.cpu_reason);
  const std::vector<Tensor> expected = program.evaluated();
  for (const Device* place : std::array<const Device*, 2>{nullptr, device}) {
    const std::vector<Tensor> actual = program.run_plan(*plan, place, nullptr);
    for (size_t i = 0; i < actual.size(); ++i) {
      if (const auto found =
              first_difference(actual[i], expected[i], is_float(actual[i].dtype()) ? tolerance : 0))
        ADD_FAILURE() << "output " << i << ": " << *found << "\n"
                      << steps << "\n"
                      << to_string(program.program());
    }
  }
  return steps;
}

}  // namespace foveal
