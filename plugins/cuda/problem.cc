#include "cuda/problem.h"

#include <algorithm>
#include <functional>
#include <numeric>
#include <span>
#include <string_view>

namespace foveal::plugin::cuda {
namespace {

const foveal_attribute* find_attribute(const foveal_step& step, std::string_view name) {
  for (const foveal_attribute& attribute : std::span(step.attributes, step.attribute_count)) {
    if (attribute.name == name && attribute.kind != FOVEAL_ATTRIBUTE_NONE) return &attribute;
  }
  return nullptr;
}

float number(const foveal_step& step, std::string_view name, float otherwise) {
  const foveal_attribute* found = find_attribute(step, name);
  if (!found) return otherwise;
  return found->kind == FOVEAL_ATTRIBUTE_FLOAT ? found->number
                                               : static_cast<double>(found->integer);
}

bool flag(const foveal_step& step, std::string_view name) { return number(step, name, 0) != 0; }

template <size_t count>
std::array<int64_t, count> integers(const foveal_step& step, std::string_view name,
                                    int64_t otherwise) {
  std::array<int64_t, count> values;
  values.fill(otherwise);
  if (const foveal_attribute* found = find_attribute(step, name)) {
    std::copy_n(found->integers, std::min(found->count, count), values.begin());
  }
  return values;
}

int64_t elements_of(const foveal_step_array& array) {
  return std::accumulate(array.shape, array.shape + array.rank, int64_t{1}, std::multiplies());
}

/// The libraries count elements in 32 bits.
bool is_plain(const foveal_step_array& array) {
  return array.dtype == FOVEAL_FLOAT32 && elements_of(array) > 0 && elements_of(array) <= INT32_MAX;
}

bool read_matmul(const foveal_step& step, Problem& problem) {
  const foveal_step_array& a = step.inputs[0];
  problem.transpose_a = flag(step, "transpose_a");
  problem.transpose_b = flag(step, "transpose_b");
  problem.depth = a.shape[a.rank - (problem.transpose_a ? 2 : 1)];
  const int64_t rows = a.shape[a.rank - (problem.transpose_a ? 1 : 2)];
  if (step.inputs[1].rank > 2) {
    problem.batches = problem.rows / rows;
    problem.rows = rows;
  }
  // With one `b` for all, the matrices of `a` must lie as one taller matrix.
  return !problem.transpose_a || problem.rows == rows;
}

bool read_conv(const foveal_step& step, Problem& problem) {
  if (step.inputs[0].rank != 4) return false;
  const auto shape = [](const foveal_step_array& array) {
    return std::array{array.shape[0], array.shape[1], array.shape[2], array.shape[3]};
  };
  const auto [top, left, bottom, right] = integers<4>(step, "pads", 0);
  const Convolution convolution{.input = shape(step.inputs[0]),
                                .weights = shape(step.inputs[1]),
                                .output = shape(step.outputs[0]),
                                .strides = integers<2>(step, "strides", 1),
                                .dilations = integers<2>(step, "dilations", 1),
                                .pads = {top, left}};
  if (top != bottom || left != right || top < 0 || left < 0) return false;
  const auto [filters, height, width, channels] = convolution.weights;
  problem.depth = height * width * channels;
  if (height * width == 1 && channels == convolution.input[3] && top + left == 0 &&
      convolution.strides == std::array<int64_t, 2>{1, 1}) {
    problem.transpose_b = true;  // It is a product of pixels by weights.
  } else {
    problem.convolution = convolution;
  }
  return true;
}

}  // namespace

std::optional<Problem> problem_of(const foveal_step& operation) {
  const std::string_view name = operation.name;
  if (name != "matmul" && name != "conv") return std::nullopt;
  const foveal_step_array& output = operation.outputs[0];
  const auto has_input = [&](size_t index) {
    return index < operation.input_count && operation.inputs[index].dtype != FOVEAL_UNKNOWN_DTYPE;
  };
  if (!is_plain(output)) return std::nullopt;

  Problem problem{.columns = output.shape[output.rank - 1],
                  .epilogue = {.has_bias = has_input(2),
                               .has_residual = has_input(3),
                               .low = number(operation, "low", -INFINITY),
                               .high = number(operation, "high", INFINITY)},
                  .is_fast = flag(operation, "fast")};
  problem.rows = elements_of(output) / problem.columns;
  if (std::isunordered(problem.epilogue.low, problem.epilogue.high)) return std::nullopt;
  for (size_t index = 0; index < operation.input_count; ++index) {
    if (!has_input(index)) continue;
    if (!is_plain(operation.inputs[index])) return std::nullopt;
    problem.largest_input = std::max(problem.largest_input, elements_of(operation.inputs[index]));
  }
  const bool is_read =
      name == "matmul" ? read_matmul(operation, problem) : read_conv(operation, problem);
  return is_read ? std::optional(problem) : std::nullopt;
}

// These are estimates, not measurements. A library wins by its inner loop, so the work must be
// bound by arithmetic: it must take far longer than a launch, and be deep enough to pay for any
// extra pass over the output, which a generated kernel never makes.
bool suits_library(const Problem& problem) {
  constexpr int64_t least_multiply_adds = 1 << 27;
  constexpr int64_t least_side = 64;
  constexpr int64_t least_depth_for_a_pass = 256;
  constexpr int64_t least_group_channels = 32;

  const auto& convolution = problem.convolution;
  if (convolution && convolution->weights[3] < least_group_channels) return false;
  const bool needs_pass = convolution || (problem.epilogue.clamps() && !problem.epilogue.is_relu());
  return std::min({problem.rows, problem.columns, problem.depth}) >= least_side &&
         (!needs_pass || problem.depth >= least_depth_for_a_pass) &&
         problem.outputs() * problem.depth >= least_multiply_adds * (needs_pass ? 2 : 1);
}

}  // namespace foveal::plugin::cuda
