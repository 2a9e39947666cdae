#pragma once

#include <functional>

#include "check/random_program.h"

namespace foveal {

/// One program, with many outputs since a device may take long to compile each.
struct CheckCase {
  struct Output {
    std::string name;
    Value value;
  };
  using Outputs = std::vector<Output>;

  std::string name;
  std::function<Outputs(RandomProgram&)> build;
  /// For floats, as in `first_difference`. Integers must be exact.
  double tolerance = 2e-5;
  /// Its outputs are elementwise: those of one type are joined, so that they can share a kernel,
  /// and each element is judged by its own size.
  bool is_pointwise = false;
  Precision precision = Precision::f32;
  /// Its run must fail, as the plain evaluator's does.
  bool is_refused = false;
};

/// Every primitive and scalar function, and the composites that back ends have kernels for.
std::vector<CheckCase> check_cases();

}  // namespace foveal
