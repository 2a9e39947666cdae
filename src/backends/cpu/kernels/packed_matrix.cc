#include "backends/cpu/kernels/packed_matrix.h"

#include <bit>
#include <cmath>
#include <limits>
#include <vector>

#include "backends/cpu/kernels/multiply.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/kernels/packed_matrix.cc"
#include <hwy/foreach_target.h>

#include "backends/cpu/kernels/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace foveal::cpu::HWY_NAMESPACE {
namespace {

void scale_rows(const float* source, const float* scales, int64_t rows, int64_t width,
                float* target, int64_t target_stride) {
  const Vec least_normal = splat(std::numeric_limits<float>::min());
  for (; rows > 0; --rows, source += width, target += target_stride) {
    for (int64_t at = 0; at < width; at += lanes) {
      const Vec x = load(source + at) * load(scales + at);
      store(hn::IfThenZeroElse(hn::Abs(x) < least_normal, x), target + at);
    }
  }
}

/// Numbers beyond these are not safe to square and sum in float32.
constexpr float negligible = 0x1p-50F;
constexpr float most_square = 1e30F;

/// A power of two near the root of `mean_square`, so that scaling by it is exact.
float size_from(float mean_square) {
  if (mean_square <= negligible * negligible) return negligible;
  if (std::isnan(mean_square) || mean_square >= most_square) return 1;
  constexpr uint32_t exponent_bits = 0x7f800000;
  return std::bit_cast<float>(std::bit_cast<uint32_t>(std::sqrt(2 * mean_square)) & exponent_bits);
}

/// Finds each row's size. Gives the number of rows that count: the others are all but zero.
int64_t measure_rows(const MatrixFormat& format, float* matrix, std::vector<float>& inverses) {
  std::vector<float> squares(format.depth * lanes);
  for (int64_t panel = 0; panel < format.panels(); ++panel) {
    const float* weights = matrix + format.panel(panel);
    const int64_t width = format.panel_width(panel);
    for (int64_t k = 0; k < format.depth; ++k, weights += width) {
      Vec sum = load(&squares[k * lanes]);
      for (int64_t at = 0; at < width; at += lanes)
        sum = hn::MulAdd(load(weights + at), load(weights + at), sum);
      store(sum, &squares[k * lanes]);
    }
  }
  float* scales = matrix + MatrixFormat::depth_scales();
  std::fill_n(scales, format.padded_depth(), 0);
  int64_t live = 0;
  for (int64_t k = 0; k < format.depth; ++k) {
    const float mean_square =
        sum_of(load(&squares[k * lanes])) / static_cast<float>(format.columns);
    // Flipping the sign of every other pair keeps the pairs' own products from piling up when the
    // left-hand side is all positive, as it is after a ReLU.
    scales[k] = size_from(mean_square) * (k % 6 == 0 ? -1.0F : 1.0F);
    inverses[k] = 1 / scales[k];
    live += std::abs(scales[k]) > negligible ? 1 : 0;
  }
  return live;
}

/// Scales one vector of columns. False if pairing would cost one of them accuracy: the rounding
/// error of a paired product follows the whole row on the left, so a column must draw on most of
/// it.
bool balance_columns(const MatrixFormat& format, float* matrix, int64_t column, float* weights,
                     int64_t width, const std::vector<float>& inverses, int64_t live_rows) {
  Vec squares = zero();
  for (int64_t k = 0; k < format.depth; ++k) {
    const Vec x = load(weights + k * width) * splat(inverses[k]);
    squares = hn::MulAdd(x, x, squares);
  }
  float* scales = matrix + format.column_scales() + column;
  store(squares / splat(static_cast<float>(std::max<int64_t>(live_rows, 1))), scales);
  bool is_finite = true;
  for (int64_t i = 0; i < lanes; ++i) {
    is_finite &= scales[i] < most_square;
    scales[i] = size_from(scales[i]);
  }

  const Vec inverse = splat(1) / load(scales);
  Vec terms = zero();
  Vec previous = zero();
  Vec substantial = zero();
  for (int64_t k = 0, phase = 0; k < format.depth; ++k, phase = phase == 2 ? 0 : phase + 1) {
    const Vec x = load(weights + k * width) * splat(inverses[k]) * inverse;
    store(x, weights + k * width);
    if (phase == 1 && k + 1 < format.depth) terms = hn::MulAdd(x, previous, terms);
    previous = x;
    substantial += hn::IfThenElseZero(hn::Abs(x) > splat(1.0F / 64), splat(1));
  }
  store(terms, matrix + format.column_terms() + column);
  // A column of zeros gives exact zeros.
  store(hn::IfThenZeroElse(squares == zero(), load(scales)), scales);
  const auto is_sparse = hn::And(
      substantial<splat(0.7F * static_cast<float>(live_rows)), load(scales)> splat(negligible));
  return is_finite && hn::AllFalse(floats, is_sparse);
}

void balance(const MatrixFormat& format, float* matrix) {
  std::vector<float> inverses(format.depth);
  const int64_t live_rows = measure_rows(format, matrix, inverses);
  for (int64_t panel = 0; panel < format.panels(); ++panel) {
    const int64_t first = panel * format.panel_columns();
    const int64_t width = format.panel_width(panel);
    bool may_pair = true;
    for (int64_t at = 0; at < width; at += lanes) {
      may_pair &= balance_columns(format, matrix, first + at, matrix + format.panel(panel) + at,
                                  width, inverses, live_rows);
    }
    std::fill_n(matrix + format.pairing_flags() + first, width, may_pair ? 1 : 0);
  }
}

void narrow_columns(const MatrixFormat& format, const float* weights, int64_t width, float* scales,
                    float* words) {
  Vec squares = zero();
  Vec largest = splat(negligible);
  for (int64_t k = 0; k < format.depth; ++k) {
    const Vec x = load(weights + k * width);
    squares = hn::MulAdd(x, x, squares);
    largest = hn::Max(largest, hn::Abs(x));
  }
  const Vec unit =
      at_least(hn::Sqrt(squares) / splat(narrow_column_length), largest / splat(INT16_MAX));
  store(load(scales) * unit, scales);
  const Vec factor = splat(1) / unit;
  const auto rounded = [&](int64_t k) HWY_ATTR {
    return k < format.depth ? hn::NearestInt(load(weights + k * width) * factor) : hn::Zero(ints);
  };
  for (int64_t k = 0; k < format.depth; k += 2, words += width) {
    const IntVec low = hn::And(rounded(k), hn::Set(ints, UINT16_MAX));
    store(hn::BitCast(floats, hn::Or(low, hn::ShiftLeft<16>(rounded(k + 1)))), words);
  }
}

void narrow(const MatrixFormat& format, const float* balanced, float* matrix) {
  const MatrixFormat wide{format.depth, format.columns, true};
  std::copy_n(balanced, format.panel(0), matrix);
  for (int64_t panel = 0; panel < format.panels(); ++panel) {
    const int64_t width = format.panel_width(panel);
    float* scales = matrix + format.column_scales() + panel * format.panel_columns();
    for (int64_t at = 0; at < width; at += lanes) {
      narrow_columns(format, balanced + wide.panel(panel) + at, width, scales + at,
                     matrix + format.panel(panel) + at);
    }
  }
}

}  // namespace
}  // namespace foveal::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace foveal::cpu {

MatrixFormat MatrixFormat::for_weights(int64_t depth, int64_t columns, int64_t channels,
                                       Precision precision) {
  MatrixFormat plain{depth, columns};
  const int64_t last_columns = (columns - 1) % plain.panel_columns() + 1;
  if (plain.lanes == 16 && last_columns <= 24 && channels % 2 == 0)
    plain.last_fold = last_columns <= 4 && channels % 4 == 0 ? 4 : 2;
  // Short runs are slow to scale.
  if (channels < plain.lanes) return plain;
  MatrixFormat best = plain;
  const auto consider = [&](const MatrixFormat& format) {
    // The same for any number of rows, so that one packing serves every shape.
    constexpr int64_t rows = 100;
    if (multiply_cycles(format, rows) < multiply_cycles(best, rows)) best = format;
  };
  if (target().has_spare_adders) consider({depth, columns, true});
  if (precision == Precision::fast && target().has_quick_halves() && depth <= most_narrow_depth)
    consider({.depth = depth, .columns = columns, .is_balanced = true, .is_narrow = true});
  return best;
}

void narrow(const MatrixFormat& format, const float* balanced, float* matrix) {
  FOVEAL_DISPATCH(narrow)(format, balanced, matrix);
}

void balance(const MatrixFormat& format, float* matrix) {
  FOVEAL_DISPATCH(balance)(format, matrix);
}

void scale_rows(const float* source, const float* scales, int64_t rows, int64_t width,
                float* target, int64_t target_stride) {
  FOVEAL_DISPATCH(scale_rows)(source, scales, rows, width, target, target_stride);
}

}  // namespace foveal::cpu
#endif
