#pragma once

#include <array>
#include <cmath>
#include <compare>
#include <optional>

#include "foveal/backend.h"

/// The operations of docs/back-ends.md, in the terms that cuBLASLt and cuDNN need.
namespace foveal::plugin::cuda {

/// clamp(sum + bias + residual, low, high)
struct Epilogue {
  bool has_bias = false;
  bool has_residual = false;
  float low = -INFINITY;
  float high = INFINITY;

  bool clamps() const { return low != -INFINITY || high != INFINITY; }
  bool is_relu() const { return low == 0 && high == INFINITY; }
  auto operator<=>(const Epilogue&) const = default;
};

/// Shapes are channels-last, and both sides of an axis have the same padding.
struct Convolution {
  std::array<int64_t, 4> input;
  std::array<int64_t, 4> weights;
  std::array<int64_t, 4> output;
  std::array<int64_t, 2> strides;
  std::array<int64_t, 2> dilations;
  std::array<int64_t, 2> pads;

  auto operator<=>(const Convolution&) const = default;
};

/// Products of [rows, depth] by [depth, columns] in float32. A convolution is measured as one too.
struct Problem {
  int64_t batches = 1;
  int64_t rows = 0;
  int64_t columns = 0;
  int64_t depth = 0;
  bool transpose_a = false;
  bool transpose_b = false;
  std::optional<Convolution> convolution;
  Epilogue epilogue;
  bool is_fast = false;
  int64_t largest_input = 0;  ///< In elements.

  int64_t outputs() const { return batches * rows * columns; }
  auto operator<=>(const Problem&) const = default;
};

/// Nothing for an operation that the libraries are never given.
std::optional<Problem> problem_of(const foveal_step& operation);

/// Whether a library is expected to beat a generated kernel.
bool suits_library(const Problem& problem);

}  // namespace foveal::plugin::cuda
