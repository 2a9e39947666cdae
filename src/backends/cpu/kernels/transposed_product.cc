#include "backends/cpu/kernels/transposed_product.h"

#include <algorithm>

#include "core/arithmetic.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/kernels/transposed_product.cc"
#include <hwy/foreach_target.h>

#include "backends/cpu/kernels/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace foveal::cpu::HWY_NAMESPACE {
namespace {

/// Some rows of the output, from `row` on, for the `width` vectors of a dense `panel`.
template <int height, int width>
HWY_INLINE void transposed_tile(const TransposedProduct& p, const float* panel, int64_t row) {
  float* output = p.output + row * p.output_stride;
  Vec sums[height][width];
  FOVEAL_UNROLL
  for (int i = 0; i < height * width; ++i) {
    sums[i / width][i % width] = zero();
    prefetch_to_l2(reinterpret_cast<uintptr_t>(output) +
                   (i / width * p.output_stride + i % width * lanes) * sizeof(float));
  }
  const int64_t stride = p.left_stride;
  const float* left = p.left + row;
  for (const float* end = panel + p.depth * width * lanes; panel < end;
       panel += width * lanes, left += stride) {
    Vec right[width];
    FOVEAL_UNROLL
    for (int j = 0; j < width; ++j) right[j] = load(panel + j * lanes);
    FOVEAL_UNROLL
    for (int i = 0; i < height; ++i) {
      const Vec factor = splat(left[i]);
      FOVEAL_UNROLL
      for (int j = 0; j < width; ++j) accumulate(sums[i][j], factor, right[j]);
    }
  }
  const Part last(p.columns - (width - 1) * lanes);
  const auto write = [adds = p.adds](const auto& part, Vec sum, float* at)
                         HWY_ATTR { part.store(adds ? sum + part.load(at) : sum, at); };
  const int64_t rows = p.rows - row, output_stride = p.output_stride;
  FOVEAL_UNROLL
  for (int i = 0; i < height; ++i) {
    if (i >= rows) break;
    FOVEAL_UNROLL
    for (int j = 0; j + 1 < width; ++j)
      write(Whole(), sums[i][j], output + i * output_stride + j * lanes);
    write(last, sums[i][width - 1], output + i * output_stride + (width - 1) * lanes);
  }
}

/// For a product of `width` vectors of columns, which stay in L1 while all the rows go by.
template <int width>
void transposed_panel(const TransposedProduct& p, float* scratch) {
  const float* panel = p.right;
  if (p.right_stride != width * lanes || p.columns != width * lanes) {
    const Part last(p.columns - (width - 1) * lanes);
    for (int64_t k = 0; k < p.depth; ++k) {
      FOVEAL_UNROLL
      for (int j = 0; j < width; ++j) {
        const float* source = p.right + k * p.right_stride + j * lanes;
        store(j + 1 < width ? load(source) : last.load(source), scratch + (k * width + j) * lanes);
      }
    }
    panel = scratch;
  }
  constexpr int tall = registers == 32 && width < 4 ? 8 : 6;
  for (int64_t row = 0; row < p.rows;) {
    const int64_t left = p.rows - row;
    // Two short tiles beat a tall one and the scrap after it.
    if (left > 4 && (left <= tall || left > 8)) {
      transposed_tile<tall, width>(p, panel, row);
      row += tall;
    } else {
      transposed_tile<4, width>(p, panel, row);
      row += 4;
    }
  }
}

void multiply_transposed(const TransposedProduct& product, float* scratch) {
  constexpr int widest = registers / 8;
  constexpr decltype(&transposed_panel<1>) panels[] = {transposed_panel<1>, transposed_panel<2>,
                                                       transposed_panel<std::min(3, widest)>,
                                                       transposed_panel<widest>};
  TransposedProduct part = product;
  for (int64_t left = product.columns; left > 0; left -= part.columns) {
    const int64_t vectors = ceil_div(left, lanes);
    const int64_t width = ceil_div(vectors, ceil_div(vectors, widest));
    part.columns = std::min(left, width * lanes);
    panels[width - 1](part, scratch);
    part.right += part.columns;
    part.output += part.columns;
  }
}

}  // namespace
}  // namespace foveal::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace foveal::cpu {

void multiply_transposed(const TransposedProduct& product, float* scratch) {
  FOVEAL_DISPATCH(multiply_transposed)(product, scratch);
}

}  // namespace foveal::cpu
#endif
