#pragma once

#include <gtest/gtest.h>

#include <string>

#include "backends/devices/loader.h"
#include "backends/gpu/backend.h"
#include "check/random_program.h"

namespace foveal {

/// Runs programs on the OpenCL device, planned as for a GPU with `traits`. It skips without one.
class GpuTest : public testing::Test {
 protected:
  void SetUp() override;

  std::unique_ptr<Backend> backend() const { return gpu::make_backend(*device, options, traits); }
  /// Expects `outputs` to agree with the plain evaluator's, and gives the steps: their kernels, or
  /// "cpu" and why, separated by commas.
  std::string check(RandomProgram& program, const std::vector<Value>& outputs,
                    double tolerance = 2e-5) const;

  const devices::Accelerator* device = nullptr;
  foveal_device_traits traits{};
  cpu::BackendOptions options{.threads = 1};
};

inline bool contains(const std::string& text, const std::string& part) {
  return text.find(part) != std::string::npos;
}

}  // namespace foveal
