#include "backends/cpu/kernels/batch_norm.h"

#include <algorithm>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/kernels/batch_norm.cc"
#include <hwy/foreach_target.h>

#include "backends/cpu/kernels/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace foveal::cpu::HWY_NAMESPACE {
namespace {

/// Calls `body(channel, begin, end, part)` for a vector of channels in a few rows at a time: enough
/// to pay for loading the channels' parameters, and so few that memory is still read in order.
template <class Body>
HWY_INLINE void for_each_strip(Range rows, int64_t channels, const Body& body) {
  constexpr int64_t strip = 8;
  for (int64_t row = rows.begin; row < rows.end; row += strip) {
    const int64_t end = std::min(row + strip, rows.end) * channels;
    for_each_vector(channels, [&](int64_t channel, auto part)
                                  HWY_ATTR { body(channel, row * channels + channel, end, part); });
  }
}

template <class AnyPart>
HWY_INLINE void add_sums(const AnyPart& part, Vec first, Vec second, float* sums,
                         int64_t channels) {
  part.store(part.load(sums) + first, sums);
  part.store(part.load(sums + channels) + second, sums + channels);
}

void sum_deviations(const float* x, Range rows, int64_t channels, float* sums) {
  std::fill_n(sums, 2 * channels, 0);
  for_each_strip(rows, channels, [&](int64_t channel, int64_t at, int64_t end, auto part) HWY_ATTR {
    const Vec origin = part.load(x + channel);
    Vec sum = zero(), squares = zero();
    for (; at < end; at += channels) {
      const Vec distance = part.load(x + at) - origin;
      sum += distance;
      squares = hn::MulAdd(distance, distance, squares);
    }
    add_sums(part, sum, squares, sums + channel, channels);
  });
}

using Pass = ops::BatchNorm::Pass;

template <Pass pass>
void run_pass(const BatchNormJob job) {  // NOLINT(performance-unnecessary-value-param): no aliasing
  const int64_t channels = job.channels;
  const Vec low = splat(job.low), high = splat(job.high);
  const Vec share = splat(1 / static_cast<float>(job.all_rows));
  if constexpr (pass == Pass::parameter_gradients) std::fill_n(job.output, 2 * channels, 0);
  const auto strip = [&](int64_t channel, int64_t at, int64_t end, auto part) HWY_ATTR {
    const Vec mean = part.load(job.statistics + channel);
    const Vec inverse = part.load(job.statistics + channels + channel);
    const Vec factor = inverse * part.load(job.scale + channel);
    const Vec bias = part.load(job.bias + channel);
    Vec first = zero(), second = zero();
    if constexpr (pass == Pass::data_gradient) {
      first = part.load(job.sums + channel) * share;
      second = part.load(job.sums + channels + channel) * share * inverse;
    }
    for (; at < end; at += channels) {
      const Vec deviation = part.load(job.x + at) - mean;
      const Vec y = hn::MulAdd(deviation, factor, bias);
      if constexpr (pass == Pass::forward) {
        part.store(at_most(at_least(y, low), high), job.output + at);
        continue;
      }
      const Vec dy = hn::IfThenElseZero(hn::And(y > low, high > y), part.load(job.dy + at));
      if constexpr (pass == Pass::data_gradient) {
        part.store(hn::NegMulAdd(deviation, second, dy - first) * factor, job.output + at);
      } else {
        first += dy;
        second = hn::MulAdd(dy, deviation, second);
      }
    }
    if constexpr (pass == Pass::parameter_gradients)
      add_sums(part, first, second * inverse, job.output + channel, channels);
  };
  for_each_strip(job.rows, channels, strip);
}

void batch_norm_rows(const BatchNormJob& job) {
  switch (job.pass) {
    case Pass::forward: return run_pass<Pass::forward>(job);
    case Pass::parameter_gradients: return run_pass<Pass::parameter_gradients>(job);
    case Pass::data_gradient: return run_pass<Pass::data_gradient>(job);
  }
}

}  // namespace
}  // namespace foveal::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace foveal::cpu {

void sum_deviations(const float* x, Range rows, int64_t channels, float* sums) {
  FOVEAL_DISPATCH(sum_deviations)(x, rows, channels, sums);
}

void batch_norm_rows(const BatchNormJob& job) { FOVEAL_DISPATCH(batch_norm_rows)(job); }

}  // namespace foveal::cpu
#endif
