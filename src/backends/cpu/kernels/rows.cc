#include "backends/cpu/kernels/rows.h"

#include <array>
#include <bit>
#include <cmath>
#include <functional>
#include <limits>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/kernels/rows.cc"
#include <hwy/foreach_target.h>

#include "backends/cpu/kernels/math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace foveal::cpu::HWY_NAMESPACE {
namespace {

constexpr float infinity = std::numeric_limits<float>::infinity();

/// Rows go through each pass in small groups, so that one row's sum across lanes overlaps the next
/// row's work.
constexpr int64_t group_rows = 4;

void softmax_rows(const RowsJob& job, const SoftmaxSettings& settings) {
  const Vec scale = splat(settings.scale);
  const int64_t columns = job.columns;
  for (int64_t first = 0; first < job.rows; first += group_rows) {
    const int64_t rows = std::min(group_rows, job.rows - first);
    float totals[group_rows];
    for (int64_t i = 0; i < rows; ++i) {
      const float* x = job.input + (first + i) * job.input_stride;
      const float* bias =
          settings.bias == nullptr ? nullptr : settings.bias + (first + i) * settings.bias_stride;
      float* y = job.output + (first + i) * job.output_stride;
      Vec highest = splat(-infinity);
      for_each_vector(columns, [&](int64_t at, auto part) HWY_ATTR {
        const Vec score =
            hn::MulAdd(part.load(x + at), scale, bias != nullptr ? part.load(bias + at) : zero());
        part.store(score, y + at);
        highest = hn::Max(highest, part.keep(score, splat(-infinity)));
      });
      totals[i] = hn::GetLane(hn::MaxOfLanes(floats, highest));
    }
    for (int64_t i = 0; i < rows; ++i) {
      float* y = job.output + (first + i) * job.output_stride;
      const Vec highest = splat(totals[i]);
      Vec sum = zero();
      for_each_vector(columns, [&](int64_t at, auto part) HWY_ATTR {
        const Vec power = exp2((part.load(y + at) - highest) * splat(log2_e));
        part.store(power, y + at);
        sum += part.keep(power, zero());
      });
      totals[i] = sum_of(sum);
    }
    for (int64_t i = 0; i < rows; ++i) {
      float* y = job.output + (first + i) * job.output_stride;
      if (settings.nan_as_zero && std::isnan(totals[i])) {
        std::fill_n(y, columns, 0);
        continue;
      }
      const Vec factor = splat(1 / totals[i]);
      for_each_vector(columns, [&](int64_t at, auto part)
                                   HWY_ATTR { part.store(part.load(y + at) * factor, y + at); });
    }
  }
}

template <ScalarFn fn>
HWY_INLINE Vec combine(Vec a, Vec b) {
  if constexpr (fn == ScalarFn::add) return a + b;
  if constexpr (fn == ScalarFn::mul) return a * b;
  return fn == ScalarFn::min ? minimum(a, b) : maximum(a, b);
}

template <ScalarFn fn>
HWY_INLINE Vec identity() {
  if constexpr (fn == ScalarFn::min || fn == ScalarFn::max) {
    return splat(fn == ScalarFn::min ? infinity : -infinity);
  }
  return splat(fn == ScalarFn::mul ? 1 : 0);
}

/// Combines term(0) to term(count - 1). Four chains hide the latency, and starting them afresh
/// for each stretch keeps the rounding error of long sums low.
template <ScalarFn fn, class Term>
HWY_INLINE Vec fold(int64_t count, const Term& term) {
  constexpr int64_t stretch = 256;
  Vec total = identity<fn>();
  int64_t i = 0;
  while (i + 4 <= count) {
    Vec chains[4] = {term(i), term(i + 1), term(i + 2), term(i + 3)};
    const int64_t end = std::min(count, i + stretch);
    for (i += 4; i + 4 <= end; i += 4) {
      FOVEAL_UNROLL
      for (int j = 0; j < 4; ++j) chains[j] = combine<fn>(chains[j], term(i + j));
    }
    total = combine<fn>(
        total, combine<fn>(combine<fn>(chains[0], chains[1]), combine<fn>(chains[2], chains[3])));
  }
  for (; i < count; ++i) total = combine<fn>(total, term(i));
  return total;
}

/// Combines `map` of each element of a row.
template <ScalarFn fn, class Map>
HWY_INLINE float fold_row(const float* row, int64_t count, const Map& map) {
  const int64_t whole = count / lanes;
  Vec total = fold<fn>(whole, [&](int64_t i) HWY_ATTR { return map(load(row + i * lanes)); });
  if (count % lanes != 0) {
    const Part part(count % lanes);
    total = combine<fn>(total, part.keep(map(part.load(row + whole * lanes)), identity<fn>()));
  }
  if constexpr (fn == ScalarFn::add) return sum_of(total);
  for (int64_t left = lanes; left > 1; left /= 2) {
    total = combine<fn>(hn::ConcatEven(floats, total, total), hn::ConcatOdd(floats, total, total));
  }
  return hn::GetLane(total);
}

void log_softmax_rows(const RowsJob& job) {
  for (int64_t row = 0; row < job.rows; ++row) {
    const float* x = job.input + row * job.input_stride;
    float* y = job.output + row * job.output_stride;
    const Vec highest =
        splat(fold_row<ScalarFn::max>(x, job.columns, [](Vec v) HWY_ATTR { return v; }));
    // The terms that are 1 are counted apart, or they would round the small ones away.
    Vec others = zero();
    Vec ties = zero();
    for_each_vector(job.columns, [&](int64_t at, auto part) HWY_ATTR {
      prefetch_to_l2(reinterpret_cast<uintptr_t>(x + job.input_stride + at));
      const Vec shifted = part.keep(part.load(x + at) - highest, splat(-infinity));
      others += hn::IfThenZeroElse(shifted == zero(), exp(shifted));
      ties += hn::IfThenElseZero(shifted == zero(), splat(1));
    });
    const Vec logarithm = splat(std::log1p(sum_of(others) + (sum_of(ties) - 1)));
    for_each_vector(job.columns, [&](int64_t at, auto part) HWY_ATTR {
      part.store(part.load(x + at) - highest - logarithm, y + at);
    });
  }
}

void normalize_rows(const RowsJob& job, const NormalizeSettings& settings) {
  const int64_t columns = job.columns;
  const auto count = static_cast<float>(columns);
  const float* scales = settings.scales;
  const float* biases = settings.biases;
  for (int64_t first = 0; first < job.rows; first += group_rows) {
    const int64_t rows = std::min(group_rows, job.rows - first);
    const float* input = job.input + first * job.input_stride;
    float means[group_rows] = {};
    float factors[group_rows];
    for (int64_t i = 0; settings.centre && i < rows; ++i) {
      means[i] = fold_row<ScalarFn::add>(input + i * job.input_stride, columns,
                                         [](Vec x) HWY_ATTR { return x; }) /
                 count;
    }
    for (int64_t i = 0; i < rows; ++i) {
      const auto square = [mean = means[i]](Vec x)
                              HWY_ATTR { return (x - splat(mean)) * (x - splat(mean)); };
      const float variance =
          fold_row<ScalarFn::add>(input + i * job.input_stride, columns, square) / count;
      factors[i] = 1 / std::sqrt(variance + settings.epsilon);
    }
    for (int64_t i = 0; i < rows; ++i) {
      const float* x = input + i * job.input_stride;
      float* y = job.output + (first + i) * job.output_stride;
      const Vec mean = splat(means[i]);
      const Vec factor = splat(factors[i]);
      for_each_vector(columns, [&](int64_t at, auto part) HWY_ATTR {
        Vec value = (part.load(x + at) - mean) * factor;
        if (scales != nullptr) value *= part.load(scales + at);
        if (biases != nullptr) value += part.load(biases + at);
        part.store(value, y + at);
      });
    }
  }
}

template <ScalarFn fn>
void reduce_by(const RowsJob& job, bool along_rows) {
  if (along_rows) {
    for (int64_t row = 0; row < job.rows; ++row) {
      job.output[row * job.output_stride] = fold_row<fn>(
          job.input + row * job.input_stride, job.columns, [](Vec x) HWY_ATTR { return x; });
    }
    return;
  }
  // A few rows at a time, so that the input is read about in order.
  const int64_t block = job.columns <= lanes ? job.rows : std::max<int64_t>(32, job.rows / 256);
  for (int64_t first = 0; first < job.rows; first += block) {
    for (int64_t at = 0; at < job.columns; at += lanes) {
      const Part part(job.columns - at);
      const float* column = job.input + first * job.input_stride + at;
      const Vec total = fold<fn>(std::min(block, job.rows - first), [&](int64_t row) HWY_ATTR {
        return part.load(column + row * job.input_stride);
      });
      part.store(first == 0 ? total : combine<fn>(part.load(job.output + at), total),
                 job.output + at);
    }
  }
}

void reduce(ScalarFn fn, const RowsJob& job, bool along_rows) {
  switch (fn) {
    case ScalarFn::add: return reduce_by<ScalarFn::add>(job, along_rows);
    case ScalarFn::mul: return reduce_by<ScalarFn::mul>(job, along_rows);
    case ScalarFn::min: return reduce_by<ScalarFn::min>(job, along_rows);
    default: return reduce_by<ScalarFn::max>(job, along_rows);
  }
}

void sum_squares_of_rows(const RowsJob& job) {
  for (int64_t row = 0; row < job.rows; ++row) {
    job.output[row * job.output_stride] = fold_row<ScalarFn::add>(
        job.input + row * job.input_stride, job.columns, [](Vec x) HWY_ATTR { return x * x; });
  }
}

/// Integers that are ordered as the floats are, the best highest.
HWY_INLINE hn::Vec<Ints> rank_of(Vec x, bool largest) {
  const auto size = hn::BitCast(
      ints,
      hn::IfThenElse(hn::IsNaN(x), hn::BitCast(floats, hn::Set(ints, INT32_MAX)), hn::Abs(x)));
  const auto rank = hn::IfThenElse(hn::RebindMask(ints, x < zero()), hn::Neg(size), size);
  return largest ? rank : hn::Neg(rank);
}

void find_best(const float* lines, int64_t extent, int64_t step, int64_t count, bool largest,
               int64_t* indices) {
  const auto lowest = hn::Set(ints, INT32_MIN);
  auto best = lowest;
  auto where = hn::Zero(ints);
  const auto offer = [&](hn::Vec<Ints> rank, int64_t index) HWY_ATTR {
    where = hn::IfThenElse(rank > best, hn::Set(ints, static_cast<int32_t>(index)), where);
    best = hn::Max(best, rank);
  };
  if (step == 1) {
    for_each_vector(extent, [&](int64_t at, auto part) HWY_ATTR {
      const Vec rank = hn::BitCast(floats, rank_of(part.load(lines + at), largest));
      offer(hn::BitCast(ints, part.keep(rank, hn::BitCast(floats, lowest))), at);
    });
    const auto is_best = best == hn::MaxOfLanes(ints, best);
    *indices = hn::GetLane(hn::MinOfLanes(
        ints, hn::IfThenElse(is_best, where + hn::Iota(ints, 0), hn::Set(ints, INT32_MAX))));
    return;
  }
  for (int64_t line = 0; line < count; line += lanes) {
    const Part part(count - line);
    best = lowest;
    for (int64_t i = 0; i < extent; ++i)
      offer(rank_of(part.load(lines + i * step + line), largest), i);
    int32_t found[lanes];
    hn::StoreU(where, ints, found);
    std::copy_n(found, std::min(lanes, count - line), indices + line);
  }
}

/// The best of each of a few interleaved parts of the line give a bar that few elements reach.
void find_few_best(std::span<const float> line, bool largest, std::span<int64_t> indices,
                   int64_t* scratch) {
  constexpr int64_t parts = 2 * most_shortlisted;
  const auto lowest = hn::Set(ints, INT32_MIN);
  const auto ranks_at = [&](int64_t at, auto part) HWY_ATTR {
    const Vec rank = hn::BitCast(floats, rank_of(part.load(line.data() + at), largest));
    return hn::BitCast(ints, part.keep(rank, hn::BitCast(floats, lowest)));
  };
  std::array<int32_t, parts> bests;
  bests.fill(INT32_MIN);
  for_each_vector(std::ssize(line), [&](int64_t at, auto part) HWY_ATTR {
    int32_t* best = &bests[at % parts];
    hn::StoreU(hn::Max(hn::LoadU(ints, best), ranks_at(at, part)), ints, best);
  });
  // The highest of them that enough others reach. No element has the lowest rank.
  auto bar = hn::Set(ints, INT32_MIN + 1);
  for (int64_t at = 0; at < parts; at += lanes) {
    const auto own = hn::LoadU(ints, &bests[at]);
    auto below = hn::Zero(ints);
    for (const int32_t other : bests) below -= hn::VecFromMask(ints, hn::Set(ints, other) < own);
    const auto most_below = hn::Set(ints, static_cast<int32_t>(parts - std::ssize(indices)));
    bar = hn::Max(bar, hn::IfThenElse(below > most_below, lowest, own));
  }
  bar = hn::MaxOfLanes(ints, bar);

  int64_t* end = scratch;
  for_each_vector(std::ssize(line), [&](int64_t at, auto part) HWY_ATTR {
    const auto ranks = ranks_at(at, part);
    uint64_t reached = 0;
    hn::StoreMaskBits(ints, hn::Not(ranks < bar), reinterpret_cast<uint8_t*>(&reached));
    if (reached == 0) return;
    int32_t each[lanes];
    hn::StoreU(ranks, ints, each);
    // Keys that sort by rank, and then the lower index first.
    for (; reached != 0; reached &= reached - 1) {
      const int lane = std::countr_zero(reached);
      *end++ = each[lane] * (int64_t{1} << 32) + (INT32_MAX - (at + lane));
    }
  });
  std::ranges::partial_sort_copy(std::span(scratch, end), indices, std::greater());
  for (int64_t& index : indices) index = INT32_MAX - (index & INT32_MAX);
}

void blend_elements(const RowsJob& job, const int64_t* indices, const float* weights,
                    int64_t taps) {
  const float* input = job.input;
  const int64_t step = job.input_stride;
  float* y = job.output;
  if (weights == nullptr) {
    for (int64_t row = 0; row < job.rows; ++row)
      y[row * job.output_stride] = input[indices[row] * step];
    return;
  }
  for (int64_t row = 0; row < job.rows; ++row, indices += taps, weights += taps) {
    float sum = input[indices[0] * step] * weights[0];
    for (int64_t tap = 1; tap < taps; ++tap) sum += input[indices[tap] * step] * weights[tap];
    y[row * job.output_stride] = sum;
  }
}

void blend_rows(const RowsJob& rows, const int64_t* indices, const float* weights, int64_t taps) {
  const RowsJob job = rows;
  if (job.columns == 1) return blend_elements(job, indices, weights, taps);
  for (int64_t row = 0; row < job.rows; ++row) {
    const int64_t* sources = indices + row * taps;
    float* y = job.output + row * job.output_stride;
    const float* first = job.input + sources[0] * job.input_stride;
    if (weights == nullptr) {
      for_each_vector(job.columns, [&](int64_t at, auto part)
                                       HWY_ATTR { part.store(part.load(first + at), y + at); });
    } else {
      const float* factors = weights + row * taps;
      for_each_vector(job.columns, [&](int64_t at, auto part) HWY_ATTR {
        Vec sum = part.load(first + at) * splat(factors[0]);
        for (int64_t tap = 1; tap < taps; ++tap) {
          sum = hn::MulAdd(part.load(job.input + sources[tap] * job.input_stride + at),
                           splat(factors[tap]), sum);
        }
        part.store(sum, y + at);
      });
    }
  }
}

}  // namespace
}  // namespace foveal::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace foveal::cpu {

void softmax_rows(const RowsJob& job, const SoftmaxSettings& settings) {
  FOVEAL_DISPATCH(softmax_rows)(job, settings);
}

void normalize_rows(const RowsJob& job, const NormalizeSettings& settings) {
  FOVEAL_DISPATCH(normalize_rows)(job, settings);
}

void log_softmax_rows(const RowsJob& job) { FOVEAL_DISPATCH(log_softmax_rows)(job); }

void find_few_best(std::span<const float> line, bool largest, std::span<int64_t> indices,
                   int64_t* scratch) {
  FOVEAL_DISPATCH(find_few_best)(line, largest, indices, scratch);
}

void reduce_rows(ScalarFn fn, const RowsJob& job) { FOVEAL_DISPATCH(reduce)(fn, job, true); }
void sum_squares_of_rows(const RowsJob& job) { FOVEAL_DISPATCH(sum_squares_of_rows)(job); }
void reduce_columns(ScalarFn fn, const RowsJob& job) { FOVEAL_DISPATCH(reduce)(fn, job, false); }

void find_best(const float* lines, int64_t extent, int64_t step, int64_t count, bool largest,
               int64_t* indices) {
  FOVEAL_DISPATCH(find_best)(lines, extent, step, count, largest, indices);
}

void blend_rows(const RowsJob& job, const int64_t* indices, const float* weights, int64_t taps) {
  FOVEAL_DISPATCH(blend_rows)(job, indices, weights, taps);
}

}  // namespace foveal::cpu
#endif
