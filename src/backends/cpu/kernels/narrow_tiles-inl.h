// Products in 16 bits. Each row on the left is scaled to a length of `narrow_row_length` and
// rounded to int16, as the weights' columns were, so no int32 sum can overflow.

#if defined(FOVEAL_NARROW_TILES_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef FOVEAL_NARROW_TILES_INL_H
#undef FOVEAL_NARROW_TILES_INL_H
#else
#define FOVEAL_NARROW_TILES_INL_H
#endif

#include "backends/cpu/kernels/narrow-inl.h"
#include "backends/cpu/kernels/scale_left-inl.h"
#include "backends/cpu/kernels/tiles-inl.h"

HWY_BEFORE_NAMESPACE();
namespace foveal::cpu::HWY_NAMESPACE {

/// Rows of floats that wait for their lengths to be known.
constexpr int64_t staged_rows = 2 * scaled_together;

/// Rounds `count` rows, rounded up to a whole group, into `target`, and finds their `scales`, which
/// have room for a vector more. A row that is not finite gets a scale that is not.
HWY_INLINE void narrow_left(const Product& product, const float* const* sources, int64_t count,
                            Pixels<float> staging, Pixels<float> target, float* scales) {
  const hn::Rebind<int16_t, Floats> halves;
  const int64_t depth = product.format.depth;
  const float* depth_scales = product.right + MatrixFormat::depth_scales();
  alignas(64) float factors[2][lanes];
  for (int64_t first = 0; first < count + scaled_together; first += scaled_together) {
    if (first < count) {
      const float* rows[scaled_together];
      float* copies[scaled_together];
      for (int i = 0; i < scaled_together; ++i) {
        rows[i] = sources[std::min(first + i, count - 1)];
        copies[i] = staging.row((first + i) % staged_rows);
      }
      const Vec length = hn::Sqrt(copy_scaled(product.left, rows, depth_scales, copies));
      store(length * splat(1 / narrow_row_length), scales + first);
      store(splat(narrow_row_length) / at_least(length, splat(0x1p-63F)),
            factors[first / scaled_together % 2]);
    }
    if (first == 0) continue;
    for (int64_t row = first - scaled_together; row < first; ++row) {
      const Vec factor = splat(factors[row / scaled_together % 2][row % scaled_together]);
      const float* copy = staging.row(row % staged_rows);
      auto* units = reinterpret_cast<int16_t*>(target.row(row));
      for (int64_t k = 0; k < depth; k += lanes)
        hn::StoreU(hn::DemoteTo(halves, nearest_ints(load(copy + k) * factor)), halves, units + k);
    }
  }
}

template <int height, int width>
void narrow_tiles(const Panel& panel, const Tiles& tiles) {
  Writer<width> writer(panel, tiles.output, tiles.residual);
  const float* rows[height];
  std::copy_n(tiles.rows, height, rows);
  uintptr_t prefetch = tiles.prefetch;
  for (int64_t tile = 0; tile < tiles.count; ++tile) {
    IntVec sums[height][width];
    FOVEAL_UNROLL
    for (int i = 0; i < height * width; ++i) sums[i / width][i % width] = hn::Zero(ints);
    const float* weights = panel.weights;
    int64_t k = tile * tiles.row_step;
    const int64_t end = k + panel.run_length;
    do {
      if constexpr (width == 2) prefetch_to_l2(prefetch += panel.prefetch_step);
      IntVec right[width];
      FOVEAL_UNROLL
      for (int j = 0; j < width; ++j) right[j] = hn::BitCast(ints, load(weights + j * lanes));
      FOVEAL_UNROLL
      for (int i = 0; i < height; ++i) {
        const IntVec left = splat_word(rows[i] + k);
        FOVEAL_UNROLL
        for (int j = 0; j < width; ++j) accumulate_dots<2>(sums[i][j], left, right[j]);
      }
      weights += width * lanes;
    } while (++k != end);
    FOVEAL_UNROLL
    for (int i = 0; i < height * width; ++i) settle(sums[i / width][i % width]);
    Sums<height, width> results;
    FOVEAL_UNROLL
    for (int j = 0; j < width; ++j) {
      const Vec bias = writer.bias(j);
      const Vec scale = load(panel.column_scales + j * lanes);
      FOVEAL_UNROLL
      for (int i = 0; i < height; ++i) {
        const Vec sum = hn::ConvertTo(floats, sums[i][j]);
        results[i][j] = hn::MulAdd(sum * splat(tiles.row_scales[tile * height + i]), scale, bias);
      }
    }
    writer.write(results);
  }
}

}  // namespace foveal::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
