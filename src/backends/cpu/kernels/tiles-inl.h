// The innermost loops of the matrix product, whose sums stay in registers.

#if defined(FOVEAL_TILES_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef FOVEAL_TILES_INL_H
#undef FOVEAL_TILES_INL_H
#else
#define FOVEAL_TILES_INL_H
#endif

#include <span>

#include "backends/cpu/kernels/epilogue.h"
#include "backends/cpu/kernels/lane_tiles-inl.h"
#include "backends/cpu/kernels/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace foveal::cpu::HWY_NAMESPACE {

/// Some tiles of a few rows by one panel, one below the other.
struct Tiles {
  const float* const* rows;  ///< Of the first; each next one's are `row_step` further on.
  int64_t row_step;
  int64_t count;
  float* output;
  const float* residual;
  const float* row_terms;   ///< Of scaled rows: the products of their own pairs,
  const float* row_scales;  ///< and what to multiply their sums by.
  uintptr_t prefetch;
};

struct Panel {
  const float* weights;
  int64_t columns;
  std::span<const int64_t> run_offsets;
  int64_t run_length;
  int64_t output_stride;
  const float* column_terms;
  const float* column_scales;
  int64_t paired_depth;
  int64_t prefetch_step;
  Epilogue epilogue;
};

template <int height, int width>
using Sums = Vec[height][width];

template <int height, int width>
HWY_INLINE void add_products(const float* const (&rows)[height], int64_t k, const float* weights,
                             Sums<height, width>& sums) {
  Vec right[width];
  FOVEAL_UNROLL
  for (int j = 0; j < width; ++j) right[j] = load(weights + j * lanes);
  FOVEAL_UNROLL
  for (int i = 0; i < height; ++i) {
    const Vec left = splat(rows[i][k]);
    FOVEAL_UNROLL
    for (int j = 0; j < width; ++j) accumulate(sums[i][j], left, right[j]);
  }
}

/// A pair and a plain product, which between them keep both kinds of pipe full.
template <int height, int width>
HWY_INLINE void add_triples(const float* const (&rows)[height], int64_t k, const float* weights,
                            Sums<height, width>& sums) {
  Vec right[3 * width];
  FOVEAL_UNROLL
  for (int j = 0; j < 3 * width; ++j) right[j] = load(weights + j * lanes);
  FOVEAL_UNROLL
  for (int i = 0; i < height; ++i) {
    const Vec first = splat(rows[i][k]);
    const Vec second = splat(rows[i][k + 1]);
    FOVEAL_UNROLL
    for (int j = 0; j < width; ++j) {
      accumulate(sums[i][j], first + right[width + j], second + right[j]);
    }
    const Vec third = splat(rows[i][k + 2]);
    FOVEAL_UNROLL
    for (int j = 0; j < width; ++j) accumulate(sums[i][j], third, right[2 * width + j]);
  }
}

template <int fold>
HWY_INLINE Vec repeated(const float* source) {
  if constexpr (fold == 4) return hn::LoadDup128(floats, source);
  double both = 0;
  std::memcpy(&both, source, sizeof both);
  return hn::BitCast(floats, hn::Set(hn::Repartition<double, Floats>(), both));
}

/// For a folded panel: lane j * fold + i of the sums takes step i of column j.
template <int fold, int height, int width>
HWY_INLINE void add_folded(const float* const (&rows)[height], int64_t k, const float* weights,
                           Sums<height, width>& sums) {
  Vec right[width];
  FOVEAL_UNROLL
  for (int j = 0; j < width; ++j) right[j] = load(weights + j * lanes);
  FOVEAL_UNROLL
  for (int i = 0; i < height; ++i) {
    const Vec left = repeated<fold>(rows[i] + k);
    FOVEAL_UNROLL
    for (int j = 0; j < width; ++j) accumulate(sums[i][j], left, right[j]);
  }
}

/// Takes rows of `width` vectors of sums through the epilogue and stores them, one after another.
template <int width>
class Writer {
 public:
  HWY_INLINE Writer(const Panel& panel, float* output, const float* residual)
      : last_(panel.columns - (width - 1) * lanes),
        low_(splat(panel.epilogue.low)),
        high_(splat(panel.epilogue.high)),
        bias_(panel.epilogue.bias),
        output_(output),
        residual_(residual),
        output_stride_(panel.output_stride),
        residual_stride_(panel.epilogue.residual_stride) {}

  HWY_INLINE Vec bias(int j) const {
    if (bias_ == nullptr) return zero();
    return j == width - 1 ? last_.load(bias_ + j * lanes) : load(bias_);
  }

  template <int height>
  HWY_INLINE void write(Sums<height, width>& sums) {
    if (residual_ != nullptr) {
      FOVEAL_UNROLL
      for (int i = 0; i < height; ++i, residual_ += residual_stride_) {
        if constexpr (width == 2) sums[i][0] += load(residual_);
        sums[i][width - 1] += last_.load(residual_ + (width - 1) * lanes);
      }
    }
    FOVEAL_UNROLL
    for (int i = 0; i < height; ++i, output_ += output_stride_) {
      if constexpr (width == 2) store(clamped(sums[i][0]), output_);
      last_.store(clamped(sums[i][width - 1]), output_ + (width - 1) * lanes);
    }
  }

 private:
  HWY_INLINE Vec clamped(Vec x) const { return at_most(at_least(x, low_), high_); }

  Part last_;
  Vec low_, high_;
  const float* bias_;
  float* output_;
  const float* residual_;
  int64_t output_stride_, residual_stride_;
};

template <int height, int width>
HWY_INLINE void fill_columns(Sums<height, width>& sums, int j, Vec value) {
  FOVEAL_UNROLL
  for (int i = 0; i < height; ++i) sums[i][j] = value;
}

template <int height, int width, int fold>
void plain_tiles(const Panel& panel, const Tiles& tiles) {
  constexpr bool is_folded = fold > 1;
  constexpr int written = is_folded ? (width + 1) / 2 : width;
  Writer<written> writer(panel, tiles.output, tiles.residual);
  const float* rows[height];
  std::copy_n(tiles.rows, height, rows);
  uintptr_t prefetch = tiles.prefetch;
  for (int64_t tile = 0; tile < tiles.count; ++tile) {
    Sums<height, width> sums;
    FOVEAL_UNROLL
    for (int j = 0; j < width; ++j) fill_columns(sums, j, is_folded ? zero() : writer.bias(j));
    const float* weights = panel.weights;
    for (const int64_t offset : panel.run_offsets) {
      int64_t k = offset + tile * tiles.row_step;
      const int64_t end = k + panel.run_length;
#if HWY_ARCH_ARM
      add_run_by_lanes<sizeof(float)>(rows, k, end, weights, sums, prefetch, panel.prefetch_step);
#else
      do {
        if constexpr (is_folded) {
          add_folded<fold>(rows, k, weights, sums);
        } else {
          // A narrow tile has no load to spare.
          if constexpr (width == 2) prefetch_to_l2(prefetch += panel.prefetch_step);
          add_products(rows, k, weights, sums);
        }
        weights += width * lanes;
        k += fold;
      } while (k != end);
#endif
    }
    if constexpr (is_folded) {
      Sums<height, written> unfolded;
      FOVEAL_UNROLL
      for (int j = 0; j < written; ++j) {
        const Vec bias = writer.bias(j);
        FOVEAL_UNROLL
        for (int i = 0; i < height; ++i) {
          const Vec pairs =
              sums_of_neighbours(sums[i][2 * j], sums[i][std::min(2 * j + 1, width - 1)]);
          unfolded[i][j] = (fold == 4 ? sums_of_neighbours(pairs, pairs) : pairs) + bias;
        }
      }
      writer.write(unfolded);
    } else {
      writer.write(sums);
    }
  }
}

template <int height, int width>
void scaled_tiles(const Panel& panel, const Tiles& tiles) {
  Writer<width> writer(panel, tiles.output, tiles.residual);
  const float* rows[height];
  std::copy_n(tiles.rows, height, rows);
  uintptr_t prefetch = tiles.prefetch;
  const auto is_paired = hn::FirstN(floats, panel.paired_depth > 0 ? lanes : 0);
  for (int64_t tile = 0; tile < tiles.count; ++tile) {
    Sums<height, width> sums;
    FOVEAL_UNROLL
    for (int j = 0; j < width; ++j) {
      const Vec term = hn::Neg(load(panel.column_terms + j * lanes));
      FOVEAL_UNROLL
      for (int i = 0; i < height; ++i)
        sums[i][j] =
            hn::IfThenElseZero(is_paired, term - splat(tiles.row_terms[tile * height + i]));
    }
    const float* weights = panel.weights;
    int64_t k = tile * tiles.row_step;
    for (const int64_t end = k + panel.paired_depth; k < end;
         k += 3, weights += 3 * width * lanes) {
      FOVEAL_UNROLL
      for (int line = 0; line < 3; ++line) prefetch_to_l2(prefetch + line * 64);
      prefetch += 3 * panel.prefetch_step;
      add_triples(rows, k, weights, sums);
    }
    for (const int64_t end = tile * tiles.row_step + panel.run_length; k < end;
         ++k, weights += width * lanes) {
      add_products(rows, k, weights, sums);
    }
    FOVEAL_UNROLL
    for (int j = 0; j < width; ++j) {
      const Vec bias = writer.bias(j);
      const Vec scale = load(panel.column_scales + j * lanes);
      FOVEAL_UNROLL
      for (int i = 0; i < height; ++i)
        sums[i][j] =
            hn::MulAdd(sums[i][j] * splat(tiles.row_scales[tile * height + i]), scale, bias);
    }
    writer.write(sums);
  }
}

}  // namespace foveal::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
