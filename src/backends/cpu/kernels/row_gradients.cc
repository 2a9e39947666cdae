#include "backends/cpu/kernels/row_gradients.h"

#include <algorithm>
#include <array>
#include <cmath>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/kernels/row_gradients.cc"
#include <hwy/foreach_target.h>

#include "backends/cpu/kernels/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace foveal::cpu::HWY_NAMESPACE {
namespace {

void normalize_gradient_rows(const RowsJob& job, const float* dy, float epsilon, bool centre) {
  const int64_t columns = job.columns;
  const auto mean_of = [&](Vec sums)
                           HWY_ATTR { return sum_of(sums) / static_cast<float>(columns); };
  for (int64_t row = 0; row < job.rows; ++row, dy += job.output_stride) {
    const float* x = job.input + row * job.input_stride;
    float* dx = job.output + row * job.output_stride;
    Vec sum = zero(), dy_sum = zero(), squares = zero(), products = zero();
    for_each_vector(centre ? columns : 0, [&](int64_t at, auto part) HWY_ATTR {
      sum += part.load(x + at);
      dy_sum += part.load(dy + at);
    });
    const Vec mean = splat(mean_of(sum)), dy_mean = splat(mean_of(dy_sum));
    for_each_vector(columns, [&](int64_t at, auto part) HWY_ATTR {
      const Vec deviation = part.keep(part.load(x + at) - mean, zero());
      squares = hn::MulAdd(deviation, deviation, squares);
      products = hn::MulAdd(deviation, part.load(dy + at), products);
    });
    const float square = mean_of(squares) + epsilon;
    const Vec along = splat(mean_of(products) / square), inverse = splat(1 / std::sqrt(square));
    for_each_vector(columns, [&](int64_t at, auto part) HWY_ATTR {
      const Vec rest = hn::NegMulAdd(part.load(x + at) - mean, along, part.load(dy + at) - dy_mean);
      part.store(rest * inverse, dx + at);
    });
  }
}

void softmax_gradient_rows(const RowsJob& job, float scale) {
  for (int64_t row = 0; row < job.rows; ++row) {
    const float* shares = job.input + row * job.input_stride;
    float* dy = job.output + row * job.output_stride;
    Vec sum = zero();
    for_each_vector(job.columns, [&](int64_t at, auto part) HWY_ATTR {
      sum = hn::MulAdd(part.load(shares + at), part.load(dy + at), sum);
    });
    const Vec mean = splat(sum_of(sum));
    for_each_vector(job.columns, [&](int64_t at, auto part) HWY_ATTR {
      part.store((part.load(dy + at) - mean) * part.load(shares + at) * splat(scale), dy + at);
    });
  }
}

float sum_of_squares(const float* x, int64_t count) {
  // Short sums lose little to rounding, and overlap in the processor.
  constexpr int64_t block = 16 * lanes;
  Vec total = zero();
  for (int64_t first = 0; first < count; first += block) {
    Vec sum = zero();
    for_each_vector(std::min(block, count - first), [&](int64_t at, auto part) HWY_ATTR {
      sum = hn::MulAdd(part.load(x + first + at), part.load(x + first + at), sum);
    });
    total += sum;
  }
  return sum_of(total);
}

template <size_t arrays>
void update_arrays(const ops::UpdateTerms<float>& given, const float* gradient,
                   std::span<const float* const> state, std::span<float* const> next,
                   Range elements) {
  // Copies, which no store can change.
  const ops::UpdateTerms<float> terms = given;
  const float* from[arrays];
  float* to[arrays];
  std::ranges::copy(state, from);
  std::ranges::copy(next, to);
  for_each_vector(elements.size(), [&](int64_t offset, auto part) HWY_ATTR {
    const int64_t at = elements.begin + offset;
    const Vec weights = part.load(from[0] + at);
    const Vec g = hn::MulAdd(splat(terms.decay), weights,
                             splat(terms.gradient_scale) * part.load(gradient + at));
    Vec direction = g;
    if constexpr (arrays > 1) {
      const Vec pulled = splat(terms.pull) * g;
      direction = hn::MulAdd(splat(terms.momentum), part.load(from[1] + at), pulled);
      part.store(direction, to[1] + at);
      if (terms.looks_ahead > 0) direction = hn::MulAdd(splat(terms.momentum), direction, pulled);
    }
    if constexpr (arrays > 2) {
      const Vec squares = hn::MulAdd(splat(terms.square_momentum), part.load(from[2] + at),
                                     splat(terms.square_pull) * g * g);
      part.store(squares, to[2] + at);
      direction /= hn::MulAdd(hn::Sqrt(squares), splat(terms.correction), splat(terms.epsilon));
    }
    part.store(hn::NegMulAdd(splat(terms.rate), direction, splat(terms.shrink) * weights),
               to[0] + at);
  });
}

void update_elements(const ops::UpdateTerms<float>& terms, const float* gradient,
                     std::span<const float* const> state, std::span<float* const> next,
                     Range elements) {
  if (terms.applies > 0) {
    constexpr std::array loops{update_arrays<1>, update_arrays<2>, update_arrays<3>};
    return loops[state.size() - 1](terms, gradient, state, next, elements);
  }
  for (size_t i = 0; i < state.size(); ++i) {
    if (next[i] != state[i])
      std::copy_n(state[i] + elements.begin, elements.size(), next[i] + elements.begin);
  }
}

}  // namespace
}  // namespace foveal::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace foveal::cpu {

void normalize_gradient_rows(const RowsJob& job, const float* dy, float epsilon, bool centre) {
  FOVEAL_DISPATCH(normalize_gradient_rows)(job, dy, epsilon, centre);
}

void softmax_gradient_rows(const RowsJob& job, float scale) {
  FOVEAL_DISPATCH(softmax_gradient_rows)(job, scale);
}

float sum_of_squares(const float* x, int64_t count) {
  return FOVEAL_DISPATCH(sum_of_squares)(x, count);
}

void update_elements(const ops::UpdateTerms<float>& terms, const float* gradient,
                     std::span<const float* const> state, std::span<float* const> next,
                     Range elements) {
  FOVEAL_DISPATCH(update_elements)(terms, gradient, state, next, elements);
}

}  // namespace foveal::cpu
#endif
