#pragma once

#include <optional>
#include <random>
#include <string>
#include <vector>

#include "backends/backend.h"
#include "ir/primitives.h"

namespace foveal {

/// A program with seeded random shapes and data, to run on a back end and on the plain evaluator.
class RandomProgram {
 public:
  explicit RandomProgram(int seed) : random_(seed) {}

  int64_t between(int64_t low, int64_t high);
  bool coin() { return between(0, 1) == 1; }
  int64_t one_of(std::initializer_list<int64_t> choices);
  Tensor noise(const Shape& shape, DType dtype = DType::f32, double scale = 1);
  Tensor integers(const Shape& shape, DType dtype, int64_t low, int64_t high);

  Value input(const Tensor& tensor);
  Value input(const Shape& shape, DType dtype = DType::f32) { return input(noise(shape, dtype)); }
  Value constant(const Tensor& tensor) { return program_.constant(tensor); }
  /// Scaled so that a product by them keeps its input's size.
  Value weights(const Shape& shape);
  /// One or two images of any format and settings, preprocessed to that size.
  Value frames(int64_t height, int64_t width);

  Program& program() { return program_; }
  /// A prepared plan. What follows concerns these outputs.
  std::unique_ptr<Plan> compile(Backend& backend, const std::vector<Value>& outputs);
  /// Runs with the inputs and outputs on `device`, and gives the outputs on the host.
  std::vector<Tensor> run_plan(const Plan& plan, const Device* device, Profile* profile) const;
  std::vector<Tensor> evaluated() const;

 private:
  std::mt19937 random_;
  Program program_;
  std::vector<Tensor> inputs_;
};

/// Describes the first element that is not within `tolerance` of the expected one, relative to its
/// own size plus `floor`, or that differs where that is not finite. The floor is by default the
/// tensor's root mean square.
std::optional<std::string> first_difference(const Tensor& actual, const Tensor& expected,
                                            double tolerance, std::optional<double> floor = {});

}  // namespace foveal
