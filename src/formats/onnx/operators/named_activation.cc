#include "formats/onnx/operators/named_activation.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <cmath>

#include "ops/activations.h"
#include "ops/arithmetic.h"

namespace foveal::onnx {
namespace {

struct Entry {
  std::string_view name;
  Value (*apply)(Value x, double alpha, double beta);
  // The defaults of the parameters that it has.
  std::optional<double> alpha = {};
  std::optional<double> beta = {};
};

constexpr std::array activations{
    Entry{"Relu", [](Value x, double, double) { return ops::relu(x); }},
    Entry{"Tanh", [](Value x, double, double) { return ops::tanh(x); }},
    Entry{"Sigmoid", [](Value x, double, double) { return ops::sigmoid(x); }},
    Entry{"HardSwish", [](Value x, double, double) { return pointwise(ScalarFn::hard_swish, x); }},
    Entry{"Softsign", [](Value x, double, double) { return ops::softsign(x); }},
    Entry{"Softplus", [](Value x, double, double) { return ops::softplus(x); }},
    Entry{"LeakyRelu", [](Value x, double a, double) { return ops::leaky_relu(x, a); }, 0.01},
    Entry{"ThresholdedRelu", [](Value x, double a, double) { return ops::thresholded_relu(x, a); },
          1},
    Entry{"Elu", [](Value x, double a, double) { return ops::elu(x, a); }, 1},
    Entry{"Affine", [](Value x, double a, double b) { return a * x + b; }, 1, 0},
    Entry{"ScaledTanh", [](Value x, double a, double b) { return a * ops::tanh(b * x); }, 1, 1},
    Entry{"HardSigmoid", [](Value x, double a, double b) { return ops::hard_sigmoid(x, a, b); },
          0.2, 0.5},
    Entry{"Clip", [](Value x, double a, double b) { return ops::clip(x, a, b); }, -HUGE_VAL,
          HUGE_VAL},
};

double take_parameter(std::optional<double> fallback, std::span<const double>& given) {
  if (!fallback || given.empty()) return fallback.value_or(0);
  const double first = given.front();
  given = given.subspan(1);
  return first;
}

}  // namespace

ops::Activation named_activation(std::string_view name, std::span<const double>& alphas,
                                 std::span<const double>& betas) {
  const auto lower = [](unsigned char c) { return std::tolower(c); };
  const auto* found = std::ranges::find_if(activations, [&](const Entry& entry) {
    return std::ranges::equal(entry.name, name, {}, lower, lower);
  });
  if (found == activations.end()) fail(ErrorCode::unsupported, "unknown activation '{}'", name);
  return
      [found, alpha = take_parameter(found->alpha, alphas),
       beta = take_parameter(found->beta, betas)](Value x) { return found->apply(x, alpha, beta); };
}

}  // namespace foveal::onnx
