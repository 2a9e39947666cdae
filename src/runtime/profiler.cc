#include "runtime/profiler.h"

#include <algorithm>

namespace foveal {

StepProfile profile_steps(const Model& model, std::span<const Datum> inputs, int runs) {
  require(runs >= 1, "expected at least 1 run, got {}", runs);
  StepProfile result;
  const auto run = [&] {
    std::vector<Datum> outputs(model.output_symbols().size());
    result.last_run.clear();
    model.run(inputs, model.output_symbols(), outputs, &result.last_run);
  };
  run();

  // A branch on random numbers can change the steps from run to run; they are matched by place.
  std::vector<std::vector<double>> times;
  for (int i = 0; i < runs; ++i) {
    run();
    times.resize(result.last_run.size());
    for (size_t step = 0; step < times.size(); ++step) {
      const std::chrono::duration<double, std::micro> time = result.last_run[step].duration;
      times[step].push_back(time.count());
    }
  }
  for (std::vector<double>& samples : times) {
    const auto middle = samples.begin() + std::ssize(samples) / 2;
    std::ranges::nth_element(samples, middle);
    result.median_microseconds.push_back(*middle);
  }
  return result;
}

}  // namespace foveal
