#pragma once

#include <vector>

#include "ir/primitives.h"

/// The gradients of the heavy operations, for float32 and float64. Those that back ends have tuned
/// kernels for are composites. `dy` is the cotangent of the forward operation's result.
namespace foveal::ops {

struct WeightGradient final : Composite {
  WeightGradient(Window window, int64_t groups) : window(std::move(window)), groups(groups) {}
  std::string_view name() const override { return "weight gradient"; }
  Fingerprint settings() const override { return fingerprint_of(window, groups); }
  std::vector<Value> decompose(std::span<const Value> operands) const override;

  Window window;
  int64_t groups;
};
/// Of conv(x, weights) for its weights. With no window, it is that of dot(x, weights) for matrices.
Value weight_gradient(Value x, Value dy, const Window& window, int64_t groups);

/// `data_gradient` for a strided window with one filter for each channel.
struct DepthwiseGradient final : Composite {
  DepthwiseGradient(Window window, const Shape& input) : window(std::move(window)), input(input) {}
  std::string_view name() const override { return "depthwise gradient"; }
  Fingerprint settings() const override { return fingerprint_of(window, input); }
  std::vector<Value> decompose(std::span<const Value> operands) const override;

  Window window;
  Shape input;
};
/// Of conv(x, weights) for x, which has the shape `input`.
Value data_gradient(Value dy, Value weights, const Window& window, int64_t groups,
                    const Shape& input);

struct MaxPoolGradient final : Composite {
  explicit MaxPoolGradient(Window window) : window(std::move(window)) {}
  std::string_view name() const override { return "pool gradient"; }
  Fingerprint settings() const override { return fingerprint_of(window); }
  std::vector<Value> decompose(std::span<const Value> operands) const override;

  Window window;
};
/// Each element of `dy` goes to the first of the largest elements in its window.
Value max_pool_gradient(Value x, Value dy, const Window& window);

struct NormalizeGradient final : Composite {
  NormalizeGradient(double epsilon, bool centre) : epsilon(epsilon), centre(centre) {}
  std::string_view name() const override { return "normalize gradient"; }
  Fingerprint settings() const override { return fingerprint_of(epsilon, centre); }
  std::vector<Value> decompose(std::span<const Value> operands) const override;

  double epsilon;
  bool centre;
};
/// Of `normalize` over the last axis.
Value normalize_gradient(Value x, Value dy, double epsilon, bool centre);

/// Takes (dy, query, keys, values, bias?), and gives the keys' gradient transposed.
struct AttentionGradient final : Composite {
  AttentionGradient(double scale, bool nan_as_zero) : scale(scale), nan_as_zero(nan_as_zero) {}
  std::string_view name() const override { return "attention gradient"; }
  Fingerprint settings() const override { return fingerprint_of(scale, nan_as_zero); }
  std::vector<Value> decompose(std::span<const Value> operands) const override;

  double scale;
  bool nan_as_zero;
};
/// For the query, the keys and the values. The softmax is computed again rather than kept.
std::vector<Value> attention_gradients(std::span<const Value> operands, Value dy, double scale,
                                       bool nan_as_zero);

}  // namespace foveal::ops
