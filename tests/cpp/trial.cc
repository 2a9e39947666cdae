#include "trial.h"

#include <gtest/gtest.h>

#include "backends/cpu/backend.h"

namespace foveal {

std::vector<Tensor> Trial::run(const std::vector<Value>& outputs, int threads) {
  const auto backend = cpu::make_backend({.threads = threads, .precision = precision_});
  Profile profile;
  std::vector<Tensor> results = run_plan(*compile(*backend, outputs), nullptr, &profile);
  kernels_.clear();
  for (const StepTime& step : profile) kernels_ += (kernels_.empty() ? "" : ", ") + step.kernel;
  return results;
}

void Trial::check(const std::vector<Value>& outputs, int threads, double tolerance) {
  const std::vector<Tensor> actual = run(outputs, threads);
  const std::vector<Tensor> expected = evaluated();
  SCOPED_TRACE(kernels_ + "\n" + to_string(program()));
  for (size_t i = 0; i < actual.size(); ++i) {
    if (const auto found = first_difference(actual[i], expected[i], tolerance))
      ADD_FAILURE() << *found;
  }
}

std::string check_trials(int count, const std::function<std::vector<Value>(Trial&)>& build,
                         double tolerance) {
  std::string kernels;
  for (int seed = 0; seed < count && !testing::Test::HasFailure(); ++seed) {
    SCOPED_TRACE("seed " + std::to_string(seed));
    Trial trial(seed);
    trial.check(build(trial), 1 + seed % 3, tolerance);
    kernels += trial.kernels() + ", ";
  }
  return kernels;
}

}  // namespace foveal
