#pragma once

#include "ir/primitives.h"

/// The operations that back ends have tuned kernels for. Each keeps its decomposition.
namespace foveal::ops {

struct Softmax final : Composite {
  explicit Softmax(int axis) : axis(axis) {}
  std::string_view name() const override { return "softmax"; }
  Fingerprint settings() const override { return fingerprint_of(axis); }
  std::vector<Value> decompose(std::span<const Value> operands) const override;

  int axis;
};
Value softmax(Value x, int64_t axis);

struct Normalize final : Composite {
  Normalize(const Dims& axes, double epsilon, bool centre)
      : axes(axes), epsilon(epsilon), centre(centre) {}
  std::string_view name() const override { return "normalize"; }
  Fingerprint settings() const override { return fingerprint_of(axes, epsilon, centre); }
  std::vector<Value> decompose(std::span<const Value> operands) const override;

  Dims axes;  ///< In rising order.
  double epsilon;
  bool centre;
};
/// d / sqrt(mean(d * d) + epsilon) over `axes`, where d is x - mean(x) if `centre` and else x.
Value normalize(Value x, const Dims& axes, double epsilon, bool centre);

struct Pool final : Composite {
  Pool(ScalarFn fn, Window window) : fn(fn), window(std::move(window)) {}
  std::string_view name() const override { return "pool"; }
  Fingerprint settings() const override { return fingerprint_of(fn, window); }
  std::vector<Value> decompose(std::span<const Value> operands) const override;

  ScalarFn fn;
  Window window;
};
/// Reduces each window of [N, spatial..., C] by `fn`. Padding takes no part.
Value pool(ScalarFn fn, Value x, const Window& window);

struct Resample final : Composite {
  explicit Resample(int axis) : axis(axis) {}
  std::string_view name() const override { return "resample"; }
  Fingerprint settings() const override { return fingerprint_of(axis); }
  std::vector<Value> decompose(std::span<const Value> operands) const override;

  int axis;
};
/// Along `axis`, y[i] is the sum over t of weights[i, t] * x[indices[i, t]]. The tables are
/// [extent, taps]: int64 indices within the axis, and floats.
Value resample(Value x, int64_t axis, const Tensor& indices, const Tensor& weights);

struct Attention final : Composite {
  Attention(double scale, bool nan_as_zero) : scale(scale), nan_as_zero(nan_as_zero) {}
  std::string_view name() const override { return "attention"; }
  Fingerprint settings() const override { return fingerprint_of(scale, nan_as_zero); }
  std::vector<Value> decompose(std::span<const Value> operands) const override;

  double scale;
  bool nan_as_zero;
};
/// softmax(scale * query . keys + bias) . values, for [..., M, D], [..., D, N] and [..., N, E] with
/// equal leading axes. `bias` is optional, and broadcasts to [..., M, N]. A pass finds this
/// pattern in any program, so operators may also spell it out. With `nan_as_zero`, a query
/// whose softmax is NaN, as when every key is masked, gives zeros.
Value attention(Value query, Value keys, Value values, Value bias, double scale,
                bool nan_as_zero = false);

}  // namespace foveal::ops
