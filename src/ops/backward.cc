#include "ops/backward.h"

#include <algorithm>

#include "ops/arithmetic.h"
#include "ops/composites.h"
#include "ops/movement.h"
#include "ops/pooling.h"

namespace foveal::ops {
namespace {

/// [..., A, ..., groups * B] as [..., B, ..., groups * A], where A is axis `first`.
Value swap_within_groups(Value x, int first, int64_t groups) {
  const Shape leading = x.shape().slice(0, x.rank() - 1);
  const int64_t each = x.dim(-1) / groups;
  const Value swapped = swap_axes(reshape(x, leading + Shape{groups, each}), first, -1);
  return reshape(swapped, leading.with(first, each) + Shape{groups * x.dim(first)});
}

Shape weight_shape(Value x, Value dy, const Window& window, int64_t groups) {
  return window_shape(window) + Shape{x.dim(-1) / groups, dy.dim(-1)};
}

/// A convolution with the window turned round, in which stride and input dilation trade places.
Value turned_convolution(Value dy, Value weights, const Window& forward, int64_t groups,
                         const Shape& input) {
  const int axes = static_cast<int>(forward.size());
  Window window;
  Dims starts = Dims::filled(axes + 2, 0);
  for (int axis = 1; const WindowAxis& along : forward) {
    const int64_t step = along.input_dilation;
    const int64_t low = along.span() - 1 - along.pad_low;
    const int64_t high =
        (input[axis] - 1) * step + along.pad_low - (dy.dim(axis) - 1) * along.stride;
    // Padding cannot be negative, so more positions are computed, and cut off.
    const int64_t extra = (std::max<int64_t>(-low, 0) + step - 1) / step;
    window.push_back({along.size, step, along.dilation, low + extra * step,
                      std::max<int64_t>(high, 0), along.stride});
    starts[axis++] = extra;
  }
  const Value turned = swap_within_groups(flip(weights, Dims::range(0, axes)), axes, groups);
  return slice(conv(dy, turned, window, groups), starts, input, Dims::filled(axes + 2, 1));
}

/// Under a stride of s, every s-th element of the input meets every s-th tap alone. Each such
/// phase has a convolution of its own, so that no product is with a zero.
Value data_gradient_by_phases(Value dy, Value weights, Window window, int64_t groups,
                              const Shape& input) {
  constexpr int64_t most_phases = 4;
  const auto strided = std::ranges::find_if(window, [](const WindowAxis& along) {
    return along.stride > 1 && along.stride <= most_phases && along.dilation == 1 &&
           along.input_dilation == 1;
  });
  if (strided == window.end()) return turned_convolution(dy, weights, window, groups, input);

  const WindowAxis whole = *strided;
  const int axis = static_cast<int>(strided - window.begin()) + 1;
  const Shape part = input.with(axis, ceil_div(input[axis], whole.stride));
  std::vector<Value> phases;
  for (int64_t phase = 0; phase < whole.stride; ++phase) {
    const int64_t first = (phase + whole.pad_low) % whole.stride;
    if (first >= whole.size) {
      phases.push_back(full(dy.program(), {dy.dtype(), part}, 0));
      continue;
    }
    const Value taps = strided_slice(weights, axis - 1, first, whole.size, whole.stride);
    *strided = {.size = taps.dim(axis - 1), .pad_low = (phase + whole.pad_low) / whole.stride};
    phases.push_back(data_gradient_by_phases(dy, taps, window, groups, part));
  }
  const Value woven = reshape(stack(phases, axis + 1), part.with(axis, part[axis] * whole.stride));
  return slice(woven, axis, 0, input[axis]);
}

}  // namespace

std::vector<Value> WeightGradient::decompose(std::span<const Value> operands) const {
  const Value x = operands[0], dy = operands[1];
  if (window.empty()) return {dot(swap_axes(x, 0, 1), dy)};
  // The cotangent slides over the input as weights would, and the batch is summed as channels are.
  Window swapped = window;
  for (int axis = 1; WindowAxis & along : swapped) {
    along.size = dy.dim(axis++);
    std::swap(along.stride, along.dilation);
  }
  const Value sums = conv(swap_within_groups(x, 0, groups), move_axis(dy, 0, -2), swapped, groups);
  return {slice(move_axis(sums, 0, -2), Dims::filled(x.rank(), 0),
                weight_shape(x, dy, window, groups), Dims::filled(x.rank(), 1))};
}

Value weight_gradient(Value x, Value dy, const Window& window, int64_t groups) {
  return call(std::make_shared<WeightGradient>(window, groups), {{x, dy}},
              {{x.dtype(), weight_shape(x, dy, window, groups)}})
      .front();
}

std::vector<Value> DepthwiseGradient::decompose(std::span<const Value> operands) const {
  return {data_gradient_by_phases(operands[0], operands[1], window, input.back(), input)};
}

Value data_gradient(Value dy, Value weights, const Window& window, int64_t groups,
                    const Shape& input) {
  const bool is_strided = std::ranges::any_of(window, [](auto along) { return along.stride > 1; });
  if (!is_strided || groups != input.back() || groups != dy.dim(-1))
    return data_gradient_by_phases(dy, weights, window, groups, input);
  return call(std::make_shared<DepthwiseGradient>(window, input), {{dy, weights}},
              {{dy.dtype(), input}})
      .front();
}

std::vector<Value> MaxPoolGradient::decompose(std::span<const Value> operands) const {
  const Value x = operands[0], dy = operands[1];
  const Value places = reshape(iota(x.program(), x.size()), x.shape());
  // One more place takes the windows that lie wholly in the padding.
  const Value winners =
      minimum(max_pool_winners(x, places, window, false), static_cast<double>(x.size()));
  const Value sums =
      scatter(full(x.program(), {x.dtype(), {x.size() + 1}}, 0), reshape(winners, {dy.size()}),
              reshape(dy, {dy.size()}), ScalarFn::add);
  return {reshape(slice(sums, 0, 0, x.size()), x.shape())};
}

Value max_pool_gradient(Value x, Value dy, const Window& window) {
  return call(std::make_shared<MaxPoolGradient>(window), {{x, dy}}, {x.type()}).front();
}

std::vector<Value> NormalizeGradient::decompose(std::span<const Value> operands) const {
  const Value x = operands[0], dy = operands[1];
  const auto mean = [&](Value terms) {
    return reduce(ScalarFn::add, terms, {-1}) / static_cast<double>(x.dim(-1));
  };
  const Value deviation = centre ? x - mean(x) : x;
  const Value square = mean(deviation * deviation) + epsilon;
  const Value along = deviation * (mean(dy * deviation) / square);
  return {((centre ? dy - mean(dy) : dy) - along) / sqrt(square)};
}

Value normalize_gradient(Value x, Value dy, double epsilon, bool centre) {
  return call(std::make_shared<NormalizeGradient>(epsilon, centre), {{x, dy}}, {x.type()}).front();
}

std::vector<Value> AttentionGradient::decompose(std::span<const Value> operands) const {
  const Value dy = operands[0], query = operands[1], keys = operands[2], values = operands[3];
  const auto turned = [](Value x) { return swap_axes(x, -1, -2); };
  const Value scores = dot(query, keys) * scale;
  Value shares = softmax(operands.size() > 4 ? scores + operands[4] : scores, -1);
  if (nan_as_zero) shares = where(equal(shares, shares), shares, 0);
  const Value by_share = dot(dy, turned(values));
  const Value by_score =
      shares * (by_share - reduce(ScalarFn::add, shares * by_share, {-1})) * scale;
  return {dot(by_score, turned(keys)), dot(turned(by_score), query), dot(turned(shares), dy)};
}

std::vector<Value> attention_gradients(std::span<const Value> operands, Value dy, double scale,
                                       bool nan_as_zero) {
  std::vector<Value> all{dy};
  all.insert(all.end(), operands.begin(), operands.end());
  const Type keys{dy.dtype(), operands[2].shape().with(-1, operands[0].dim(-1))};
  std::vector<Value> gradients = call(std::make_shared<AttentionGradient>(scale, nan_as_zero), all,
                                      {operands[0].type(), keys, operands[2].type()});
  gradients[1] = swap_axes(gradients[1], -1, -2);
  return gradients;
}

}  // namespace foveal::ops
