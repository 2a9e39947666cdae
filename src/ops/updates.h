#pragma once

#include <vector>

#include "ir/primitives.h"

/// One formula for all the optimizers. With no state it is plain descent, a velocity adds momentum,
/// and mean squares after that make it Adam:
///
///     g = gradient_scale * gradient + decay * w
///     velocity = momentum * velocity + pull * g
///     squares = square_momentum * squares + square_pull * g * g
///     d = looks_ahead ? momentum * velocity + pull * g : velocity
///     w = shrink * w - rate * d / (sqrt(squares) * correction + epsilon)
namespace foveal::ops {

template <class T>
struct UpdateTerms {
  T applies;  ///< With 0, everything stays as it is.
  T gradient_scale;
  T decay;
  T shrink;
  T rate;
  T momentum;
  T pull;
  T looks_ahead;
  T square_momentum;
  T square_pull;
  T correction;
  T epsilon;
};
inline constexpr int64_t update_term_count = sizeof(UpdateTerms<float>) / sizeof(float);

/// Those of w = w - gradient.
template <class T>
inline constexpr UpdateTerms<T> plain_descent{1, 1, 0, 1, 1, 0, 1, 0, 0, 1, 1, 0};

UpdateTerms<float> narrowed(const UpdateTerms<double>& terms);

struct SumOfSquares final : Composite {
  std::string_view name() const override { return "sum of squares"; }
  Fingerprint settings() const override { return 0; }
  std::vector<Value> decompose(std::span<const Value> operands) const override;
};
/// A vector of one element.
Value sum_of_squares(Value x);

/// A back end's kernel for it may write each result over the operand that it replaces.
struct Update final : Composite {
  std::string_view name() const override { return "update"; }
  Fingerprint settings() const override { return 0; }
  std::vector<Value> decompose(std::span<const Value> operands) const override;
};
/// From `state`, which is the weights and up to two more arrays like them, to the next state.
/// `terms` is a vector of the `UpdateTerms`.
std::vector<Value> update(Value terms, Value gradient, std::span<const Value> state);

}  // namespace foveal::ops
