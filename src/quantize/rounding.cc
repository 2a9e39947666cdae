#include "quantize/rounding.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "core/arithmetic.h"
#include "core/thread_pool.h"

namespace foveal::quantizer {
namespace {

/// Rounds ties to even in a way that vectorises. For numbers of less than 2^22.
[[gnu::always_inline]] inline float nearest(float x) {
  constexpr float no_fraction = 0x1.8p23F;
  return (x + no_fraction) - no_fraction;
}

constexpr float least_weight_scale = 1e-18F;

struct BlockGrid {
  static constexpr float top = 15;
  float inverse, zero, scale;

  /// The integer less the zero point.
  [[gnu::always_inline]] float steps(float x) const {
    const float unbounded = nearest(x * inverse);
    return unbounded < -zero ? -zero : (unbounded > top - zero ? top - zero : unbounded);
  }
};

/// Tries ranges a little narrower than the block's, each with the scale that fits its integers
/// best.
BlockGrid best_grid(const float* values, const float* importance, int64_t count) {
  const auto [least, most] = std::minmax_element(values, values + count);
  const float low = std::min(*least, 0.0F), span = std::max(*most, 0.0F) - low;
  const float widest = std::max(span / BlockGrid::top, least_weight_scale);
  BlockGrid best{1 / widest, nearest(-low / widest), widest};
  float best_gain = 0;
  for (const float part : {1.0F, 0.96F, 0.92F, 0.88F, 0.82F}) {
    const BlockGrid grid{1 / (widest * part), best.zero, 0};
    float products = 0, squares = 0;
    for (int64_t i = 0; i < count; ++i) {
      const float steps = grid.steps(values[i]);
      products += importance[i] * steps * values[i];
      squares += importance[i] * steps * steps;
    }
    // The squared error is that of all zeros less this.
    if (const float gain = products * products / squares; gain > best_gain) {
      best_gain = gain;
      best = {grid.inverse, grid.zero, products / squares};
    }
  }
  return best;
}

/// Neighbouring pixels are alike, so what counts is the sum of a window's rounding errors. This
/// rounds the closest calls the other way, until that sum is within half a step.
void balance_window(const float* values, float scale, int8_t* integers, int64_t taps) {
  const auto shortfall = [&](int64_t i) {
    return values[i] / scale - static_cast<float>(integers[i]);
  };
  float total = 0;
  for (int64_t i = 0; i < taps; ++i) total += shortfall(i);
  const int sign = total < 0 ? -1 : 1;
  for (auto flips = static_cast<int64_t>(nearest(std::abs(total))); flips > 0; --flips) {
    int64_t closest = -1;
    float largest = 0;
    for (int64_t i = 0; i < taps; ++i) {
      const float error = shortfall(i) * static_cast<float>(sign);
      if (error <= largest || integers[i] * sign == INT8_MAX) continue;
      largest = error;
      closest = i;
    }
    if (closest >= 0) integers[closest] = static_cast<int8_t>(integers[closest] + sign);
  }
}

/// About 1, and never so small that a weight stops counting.
std::vector<float> normalised(std::span<const double> importance, int64_t extent) {
  double mean = 0;
  for (const double each : importance) mean += each / static_cast<double>(extent);
  std::vector<float> result(extent, 1);
  if (std::ssize(importance) != extent || mean <= 0 || !std::isfinite(mean)) return result;
  for (int64_t i = 0; i < extent; ++i) result[i] = static_cast<float>(importance[i] / mean + 0.01);
  return result;
}

}  // namespace

Symbol Rounded::add_to(Editor& editor, Symbol like, Symbol output) const {
  std::vector<Symbol> inputs{editor.new_constant(like, "quantized", integers),
                             editor.new_constant(like, "scale", scales)};
  if (zero_points.has_data())
    inputs.push_back(editor.new_constant(like, "zero_point", zero_points));
  Attributes attributes{{"axis", axis}};
  if (block_size > 0) attributes.emplace_back("block_size", block_size);
  return editor.add("DequantizeLinear", std::move(inputs), output, std::move(attributes));
}

Rounded round_per_channel(const Tensor& weights, int output_axis,
                          std::span<const double> least_scales) {
  constexpr float top = 127;
  const Shape channels{weights.shape()[output_axis]};
  Rounded rounded{
      Tensor({DType::i8, weights.shape()}), Tensor::zeros({DType::f32, channels}), {}, output_axis};
  const float* values = weights.elements<float>().data();
  float* scales = rounded.scales.elements<float>().data();
  for_each_weight(weights.shape(), output_axis, [=](int64_t at, int64_t output, int64_t) {
    const float size = values[at] < 0 ? -values[at] : values[at];
    if (size > scales[output]) scales[output] = size;
  });
  for (int64_t i = 0; i < channels[0]; ++i) {
    const float least = least_scales.empty() ? 0 : static_cast<float>(least_scales[i]);
    scales[i] = std::max({scales[i] / top, least, least_weight_scale});
  }
  int8_t* integers = rounded.integers.elements<int8_t>().data();
  for_each_weight(weights.shape(), output_axis, [=](int64_t at, int64_t output, int64_t) {
    integers[at] = static_cast<int8_t>(nearest(values[at] / scales[output]));
  });
  // Past this a window is no longer a neighbourhood, and the search would take long.
  constexpr int64_t most_balanced_taps = 256;
  const int64_t taps = weights.shape().slice(2, weights.rank()).product();
  const int64_t per_output = weights.size() / channels[0];
  for (int64_t at = 0; taps > 1 && taps <= most_balanced_taps && at < weights.size(); at += taps) {
    balance_window(values + at, scales[at / per_output], integers + at, taps);
  }
  return rounded;
}

Rounded round_in_blocks(const Tensor& weights, int axis, int64_t block_size,
                        std::span<const double> importance, int threads) {
  const Shape& shape = weights.shape();
  const int64_t extent = shape[axis], blocks = ceil_div(extent, block_size);
  const int64_t stride = shape.slice(axis + 1, shape.size()).product();
  const Shape by_block = shape.with(axis, blocks);
  Rounded rounded{Tensor({DType::u4, shape}), Tensor({DType::f32, by_block}),
                  Tensor({DType::u4, by_block}), axis, block_size};
  const std::vector<float> weighting = normalised(importance, extent);
  const float* values = weights.elements<float>().data();
  uint8_t* integers = rounded.integers.elements<uint8_t>().data();
  const auto round_share = [&](Share share) {
    std::vector<float> gathered(block_size);
    float* block = gathered.data();
    const Range mine = share.of(by_block.product());
    for (int64_t index = mine.begin; index < mine.end; ++index) {
      const int64_t first = index / stride % blocks * block_size;
      const int64_t count = std::min(block_size, extent - first);
      const int64_t start = (index / stride / blocks * extent + first) * stride + index % stride;
      for (int64_t i = 0; i < count; ++i) block[i] = values[start + i * stride];
      const BlockGrid grid = best_grid(block, &weighting[first], count);
      for (int64_t i = 0; i < count; ++i)
        integers[start + i * stride] = static_cast<uint8_t>(grid.steps(block[i]) + grid.zero);
      rounded.scales.elements<float>()[index] = grid.scale;
      rounded.zero_points.elements<uint8_t>()[index] = static_cast<uint8_t>(grid.zero);
    }
  };
  parallel_for(threads, [&round_share](Share share) { round_share(share); });
  return rounded;
}

}  // namespace foveal::quantizer
