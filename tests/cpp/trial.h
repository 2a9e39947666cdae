#pragma once

#include <functional>
#include <string>
#include <vector>

#include "check/random_program.h"

namespace foveal {

/// A random program, to run on the CPU back end.
class Trial : public RandomProgram {
 public:
  using RandomProgram::RandomProgram;

  void set_precision(Precision precision) { precision_ = precision; }

  /// Runs `outputs` on the CPU back end, and notes its kernels.
  std::vector<Tensor> run(const std::vector<Value>& outputs, int threads);
  /// Expects every element to be within `tolerance` of the plain evaluator's.
  void check(const std::vector<Value>& outputs, int threads, double tolerance = 2e-5);
  /// Those of the last run, separated by commas.
  const std::string& kernels() const { return kernels_; }

 private:
  std::string kernels_;
  Precision precision_ = Precision::f32;
};

/// Checks `count` trials, on 1 to 3 threads in turn. Gives all the kernels that ran.
std::string check_trials(int count, const std::function<std::vector<Value>(Trial&)>& build,
                         double tolerance = 2e-5);

}  // namespace foveal
