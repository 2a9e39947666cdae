#include <gtest/gtest.h>

#include "ops/movement.h"
#include "trial.h"

namespace foveal {
namespace {

TEST(CpuPreprocess, AgreesWithItsDecomposition) {
  const std::string kernels = check_trials(
      120,
      [](Trial& trial) -> std::vector<Value> {
        const int64_t height = trial.between(3, 20);
        const Value batch = trial.frames(height, trial.between(3, 40));
        return {trial.coin() ? batch : ops::channels_first(batch)};
      },
      5e-4);
  EXPECT_NE(kernels.find("preprocess"), std::string::npos);
}

}  // namespace
}  // namespace foveal
