#pragma once

#include <limits>
#include <optional>
#include <vector>

#include "ir/program.h"

namespace foveal::cpu {

/// Instructions that one kernel computes together. Only the root's value is stored.
struct Group {
  /// In order. The first is the *head*, which picks the kernel, and the last is the *root*.
  std::vector<Id> members;

  // What follows a product of bytes. With a rescaling, the root may be a sum of its bytes and
  // others; without, the sums may be cast to floats and go on as below.
  std::optional<Id> integer_bias;
  std::optional<Id> rescale;

  // What follows a convolution, a product or a normalisation, in this order.
  std::optional<Id> scales;
  std::optional<Id> bias;
  std::optional<Id> residual;
  float low = -std::numeric_limits<float>::infinity();
  float high = std::numeric_limits<float>::infinity();
  std::optional<Id> slopes;
  std::optional<ScalarFn> function;

  /// It resamples or gathers along one or two axes, between any casts of pixels.
  bool resizes = false;

  Id head() const { return members.front(); }
  Id root() const { return members.back(); }
};

/// The most instructions in a group of pointwise ones.
inline constexpr size_t most_pointwise_members = 24;

/// Divides the needed instructions into groups, in an order in which they can run. Constants are
/// left out if `folds_constants`; literals and inputs always are.
std::vector<Group> find_groups(const Program& program, bool folds_constants);

/// The instructions of `ops::from_floats` from float32 to uint8, in order, if they end in `cast`.
std::vector<Id> rounding_to_bytes(const Program& program, Id cast);

/// The axis, if the instruction resamples floats, or gathers them or small pixels at a literal list
/// of indices.
std::optional<int> resized_axis(const Program& program, const Instruction& instruction);

}  // namespace foveal::cpu
