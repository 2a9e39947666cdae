#pragma once

#include <functional>
#include <random>
#include <string>
#include <vector>

#include "backends/backend.h"
#include "ir/primitives.h"

namespace foveal {

/// A program with seeded random shapes and data, to run on the CPU back end and the plain
/// evaluator.
class Trial {
 public:
  explicit Trial(int seed) : random_(seed) {}

  int64_t between(int64_t low, int64_t high);
  bool coin() { return between(0, 1) == 1; }
  int64_t one_of(std::initializer_list<int64_t> choices);
  Tensor noise(const Shape& shape, DType dtype = DType::f32, double scale = 1);

  Value input(const Tensor& tensor);
  Value input(const Shape& shape, DType dtype = DType::f32) { return input(noise(shape, dtype)); }
  Value constant(const Tensor& tensor) { return program_.constant(tensor); }
  /// Scaled so that a product by them keeps its input's size.
  Value weights(const Shape& shape);

  void set_precision(Precision precision) { precision_ = precision; }

  /// Runs `outputs` on the CPU back end, and notes its kernels.
  std::vector<Tensor> run(const std::vector<Value>& outputs, int threads);
  /// Expects every element to be within `tolerance` of the plain evaluator's, relative to its own
  /// size plus its tensor's root mean square, and not finite where that is not.
  void check(const std::vector<Value>& outputs, int threads, double tolerance = 2e-5);
  /// Those of the last run, separated by commas.
  const std::string& kernels() const { return kernels_; }

 private:
  std::mt19937 random_;
  Program program_;
  std::vector<Tensor> inputs_;
  std::string kernels_;
  Precision precision_ = Precision::f32;
};

/// Checks `count` trials, on 1 to 3 threads in turn. Gives all the kernels that ran.
std::string check_trials(int count, const std::function<std::vector<Value>(Trial&)>& build,
                         double tolerance = 2e-5);

}  // namespace foveal
