#include "trial.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <cstring>

#include "backends/cpu/backend.h"
#include "core/memory.h"
#include "ir/evaluate.h"
#include "passes/rewriter.h"

namespace foveal {
namespace {

void expect_close(const Tensor& actual, const Tensor& expected, double tolerance) {
  const std::vector<double> got = actual.to_doubles();
  const std::vector<double> wanted = expected.to_doubles();
  double squares = 0;
  for (const double value : wanted) squares += std::isfinite(value) ? value * value : 0;
  const double size = std::sqrt(squares / static_cast<double>(wanted.size()));
  for (size_t i = 0; i < wanted.size(); ++i) {
    const bool both_nan = std::isnan(got[i]) && std::isnan(wanted[i]);
    if (both_nan || got[i] == wanted[i]) continue;
    if (std::isfinite(wanted[i]) &&
        std::abs(got[i] - wanted[i]) <= tolerance * (size + std::abs(wanted[i])))
      continue;
    FAIL() << "element " << to_string(unravel(static_cast<int64_t>(i), actual.shape())) << " of "
           << to_string(actual.type()) << " is " << got[i] << ", not " << wanted[i];
  }
}

}  // namespace

int64_t Trial::between(int64_t low, int64_t high) {
  return low + static_cast<int64_t>(random_() % (high - low + 1));
}

int64_t Trial::one_of(std::initializer_list<int64_t> choices) {
  return choices.begin()[between(0, std::ssize(choices) - 1)];
}

Tensor Trial::noise(const Shape& shape, DType dtype, double scale) {
  const Tensor tensor(Type{DType::f32, shape});
  const double reach = is_float(dtype) ? scale * std::sqrt(3.0) : 100;
  float* data = tensor.elements<float>().data();
  auto state = static_cast<uint32_t>(random_());
  for (int64_t i = 0, size = tensor.size(); i < size; ++i) {
    state = state * 747796405U + 2891336453U;
    data[i] = static_cast<float>(reach * 0x1p-31 *
                                 static_cast<int32_t>((state ^ state >> 15) * 277803737U));
  }
  return tensor.converted(dtype);
}

Value Trial::input(const Tensor& tensor) {
  inputs_.push_back(tensor);
  return program_.input(tensor.type());
}

Value Trial::weights(const Shape& shape) {
  const int64_t depth = shape.product() / shape.back();
  return constant(noise(shape, DType::f32, 1 / std::sqrt(static_cast<double>(depth))));
}

std::vector<Tensor> Trial::run(const std::vector<Value>& outputs, int threads) {
  program_.set_outputs(outputs);
  const auto backend = cpu::make_backend({.threads = threads, .precision = precision_});
  const auto plan = backend->compile(extract(program_, program_.inputs(), program_.outputs()));
  plan->prepare();

  // Memory starts as NaN, which shows any read of what was never written.
  const auto workspace = allocate(plan->workspace_bytes());
  std::memset(workspace.get(), 0xff, plan->workspace_bytes());
  std::vector<const void*> sources;
  for (const Tensor& tensor : inputs_) sources.push_back(tensor.data());
  std::vector<Tensor> results;
  std::vector<void*> targets;
  for (const Value value : outputs) {
    const Tensor& result = results.emplace_back(value.type());
    targets.push_back(std::memset(result.data(), 0xff, result.bytes()));
  }
  Profile profile;
  plan->run(sources, targets, workspace.get(), &profile);
  kernels_.clear();
  for (const StepTime& step : profile) kernels_ += (kernels_.empty() ? "" : ", ") + step.kernel;
  return results;
}

void Trial::check(const std::vector<Value>& outputs, int threads, double tolerance) {
  const std::vector<Tensor> actual = run(outputs, threads);
  const std::vector<Tensor> expected = evaluate(program_, inputs_);
  SCOPED_TRACE(kernels_ + "\n" + to_string(program_));
  for (size_t i = 0; i < actual.size(); ++i) expect_close(actual[i], expected[i], tolerance);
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
