#include "backends/cpu/kernels/multiply.h"

#include <array>

#include <utility>

#ifndef FOVEAL_MULTIPLY_ONCE
#define FOVEAL_MULTIPLY_ONCE
namespace foveal::cpu {
namespace {

constexpr int64_t most_block_rows = 240;

/// An odd number of cache lines, so that the rows of a tile fall in different cache sets.
int64_t scaled_row_floats(const MatrixFormat& format) { return ((format.depth / 16 + 2) | 1) * 16; }

/// How many rows to take through all panels before moving on.
int64_t block_rows(const MatrixFormat& format) {
  static const int64_t l2_floats = target().l2_bytes / 4;
  constexpr int64_t l1_share = 4096;
  // While the right-hand side stays in L2, the rows may as well stay in L1.
  const int64_t room = format.size() <= l2_floats / 4 ? l1_share : l2_floats * 5 / 8;
  return std::clamp<int64_t>(room / format.depth / 10 * 10, 30, most_block_rows);
}

}  // namespace
}  // namespace foveal::cpu
#endif

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/kernels/multiply.cc"
#include <hwy/foreach_target.h>

#include "backends/cpu/kernels/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace foveal::cpu::HWY_NAMESPACE {
namespace {

constexpr int most_tile_rows = registers == 32 ? 10 : 6;

/// A few rows by one panel. Everything else that it needs is in `Panel`.
struct Tile {
  const float* const* rows;
  float* output;
  const float* residual;
  const float* row_terms;   // Of scaled rows: the products of their own pairs,
  const float* row_scales;  // and what to multiply their sums by.
  int64_t paired_depth;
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
    for (int j = 0; j < width; ++j) sums[i][j] = hn::MulAdd(left, right[j], sums[i][j]);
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
      sums[i][j] = hn::MulAdd(first + right[width + j], second + right[j], sums[i][j]);
    }
    const Vec third = splat(rows[i][k + 2]);
    FOVEAL_UNROLL
    for (int j = 0; j < width; ++j)
      sums[i][j] = hn::MulAdd(third, right[2 * width + j], sums[i][j]);
  }
}

template <int height, int width>
HWY_INLINE void store_sums(const Panel& panel, const Tile& tile, const Part& last,
                           Sums<height, width>& sums) {
  if (const float* residual = tile.residual) {
    FOVEAL_UNROLL
    for (int i = 0; i < height; ++i, residual += panel.epilogue.residual_stride) {
      if constexpr (width == 2) sums[i][0] += load(residual);
      sums[i][width - 1] += last.load(residual + (width - 1) * lanes);
    }
  }
  const Vec low = splat(panel.epilogue.low);
  const Vec high = splat(panel.epilogue.high);
  const int64_t stride = panel.output_stride;
  float* output = tile.output;
  FOVEAL_UNROLL
  for (int i = 0; i < height; ++i, output += stride) {
    if constexpr (width == 2) store(at_most(at_least(sums[i][0], low), high), output);
    last.store(at_most(at_least(sums[i][width - 1], low), high), output + (width - 1) * lanes);
  }
}

template <int width>
HWY_INLINE Vec bias_of(const Panel& panel, const Part& last, int j) {
  const float* bias = panel.epilogue.bias;
  if (bias == nullptr) return zero();
  return j == width - 1 ? last.load(bias + j * lanes) : load(bias);
}

template <int height, int width>
void plain_tile(const Panel& panel, const Tile& tile) {
  const Part last(panel.columns - (width - 1) * lanes);
  const float* rows[height];
  Sums<height, width> sums;
  FOVEAL_UNROLL
  for (int j = 0; j < width; ++j) {
    const Vec bias = bias_of<width>(panel, last, j);
    FOVEAL_UNROLL
    for (int i = 0; i < height; ++i) sums[i][j] = bias;
  }
  FOVEAL_UNROLL
  for (int i = 0; i < height; ++i) rows[i] = tile.rows[i];

  const float* weights = panel.weights;
  uintptr_t prefetch = tile.prefetch;
  for (const int64_t offset : panel.run_offsets) {
    int64_t k = offset;
    const int64_t end = offset + panel.run_length;
    for (; k < end; ++k, weights += width * lanes, prefetch += panel.prefetch_step) {
      prefetch_to_l2(prefetch);
      add_products(rows, k, weights, sums);
    }
  }
  store_sums(panel, tile, last, sums);
}

template <int height, int width>
void scaled_tile(const Panel& panel, const Tile& tile) {
  const float* rows[height];
  Sums<height, width> sums;
  const auto is_paired = hn::FirstN(floats, tile.paired_depth > 0 ? lanes : 0);
  FOVEAL_UNROLL
  for (int i = 0; i < height; ++i) {
    rows[i] = tile.rows[i];
    FOVEAL_UNROLL
    for (int j = 0; j < width; ++j) {
      sums[i][j] = hn::IfThenElseZero(
          is_paired, hn::Neg(load(panel.column_terms + j * lanes)) - splat(tile.row_terms[i]));
    }
  }
  const float* weights = panel.weights;
  uintptr_t prefetch = tile.prefetch;
  int64_t k = 0;
  for (; k < tile.paired_depth; k += 3, weights += 3 * width * lanes) {
    prefetch_to_l2(prefetch);
    prefetch_to_l2(prefetch + 64);
    prefetch_to_l2(prefetch + 128);
    prefetch += 3 * panel.prefetch_step;
    add_triples(rows, k, weights, sums);
  }
  for (; k < panel.run_length; ++k, weights += width * lanes) add_products(rows, k, weights, sums);

  const Part last(panel.columns - (width - 1) * lanes);
  FOVEAL_UNROLL
  for (int j = 0; j < width; ++j) {
    const Vec bias = bias_of<width>(panel, last, j);
    const Vec scale = load(panel.column_scales + j * lanes);
    FOVEAL_UNROLL
    for (int i = 0; i < height; ++i) {
      sums[i][j] = hn::MulAdd(sums[i][j] * splat(tile.row_scales[i]), scale, bias);
    }
  }
  store_sums(panel, tile, last, sums);
}

using TileKernel = void (*)(const Panel&, const Tile&);

template <int... index>
TileKernel tile_kernel(bool is_scaled, int64_t height, bool is_wide,
                       std::integer_sequence<int, index...> /*heights*/) {
  if constexpr (lanes == 16) {
    static constexpr TileKernel scaled[][2] = {
        {scaled_tile<index + 1, 1>, scaled_tile<index + 1, 2>}...};
    if (is_scaled) return scaled[height - 1][is_wide ? 1 : 0];
  }
  static constexpr TileKernel plain[][2] = {
      {plain_tile<index + 1, 1>, plain_tile<index + 1, 2>}...};
  return plain[height - 1][is_wide ? 1 : 0];
}

/// Rows that go through all panels together.
struct Block {
  int64_t first;
  int64_t count;
  std::array<const float*, most_block_rows> rows;
  std::array<float, most_block_rows + lanes> terms;
  std::array<float, most_block_rows + lanes> scales;
  bool may_pair;
};

/// Rows are scaled a few at a time, so that their sums do not wait for each other.
constexpr int scaled_together = 4;

/// Copies rows to `targets`, in the scale of the weights' rows. Gives their sums of squares.
HWY_INLINE Vec copy_scaled(const Rows& left, const float* const (&rows)[scaled_together],
                           const float* scales, float* const (&targets)[scaled_together]) {
  Vec squares[scaled_together] = {};
  int64_t done = 0;
  for (const int64_t offset : left.run_offsets) {
    for_each_vector(left.run_length, [&](int64_t at, auto part) HWY_ATTR {
      const Vec scale = part.load(scales + done + at);
      FOVEAL_UNROLL
      for (int i = 0; i < scaled_together; ++i) {
        const Vec x = part.load(rows[i] + offset + at) * scale;
        squares[i] = hn::MulAdd(x, x, squares[i]);
        store(x, targets[i] + done + at);
      }
    });
    done += left.run_length;
  }
  return sums_of(squares);
}

/// Multiplies each row by its factor. Gives the sums of the products of their pairs.
HWY_INLINE Vec scale_and_pair(float* const (&rows)[scaled_together], int64_t depth,
                              const float* factors) {
  static constexpr auto pair_ends = [] {
    std::array<float, lanes + 2> ones{};
    for (size_t k = 1; k < ones.size(); k += 3) ones[k] = 1;
    return ones;
  }();
  const int64_t paired = depth / 3 * 3;
  Vec terms[scaled_together] = {};
  Vec before[scaled_together] = {};
  for (int64_t k = 0, phase = 0; k < depth; k += lanes, phase = (phase + lanes) % 3) {
    const auto ends_pair = hn::And(load(&pair_ends[phase]) > zero(),
                                   hn::FirstN(floats, std::clamp<int64_t>(paired - k, 0, lanes)));
    FOVEAL_UNROLL
    for (int i = 0; i < scaled_together; ++i) {
      const Vec x = load(rows[i] + k) * splat(factors[i]);
      store(x, rows[i] + k);
      terms[i] = hn::IfThenElse(ends_pair, hn::MulAdd(x, previous_lanes(before[i], x), terms[i]),
                                terms[i]);
      before[i] = x;
    }
  }
  return sums_of(terms);
}

/// Replaces the block's rows by scaled copies in `scratch`.
void scale_block(const Product& product, Block& block, float* scratch) {
  const int64_t depth = product.format.depth;
  const int64_t stride = scaled_row_floats(product.format);
  const Vec per_element = splat(1 / static_cast<float>(depth));
  const Part together(scaled_together);
  std::array<float, most_block_rows + lanes> factors;
  block.may_pair = true;
  // The copies run a group ahead, so that the second pass never waits for the sums of the first.
  for (int64_t first = 0; first < block.count + scaled_together; first += scaled_together) {
    float* targets[scaled_together];
    if (first < block.count) {
      const float* rows[scaled_together];
      for (int i = 0; i < scaled_together; ++i) {
        rows[i] = block.rows[std::min(first + i, block.count - 1)];
        targets[i] = scratch + (first + i) * stride;
      }
      const float* depth_scales = product.right + MatrixFormat::depth_scales();
      const Vec mean_square =
          together.keep(copy_scaled(product.left, rows, depth_scales, targets), zero()) *
          per_element;
      const auto is_moderate = mean_square < splat(1e30F);
      block.may_pair &= hn::AllTrue(floats, is_moderate);
      // Halving the exponent gives a power of two near the root. A row of zeros gives exact zeros.
      const auto exponent =
          hn::ShiftRight<23>(hn::BitCast(ints, hn::IfThenElse(is_moderate, mean_square, splat(1))));
      const auto half = hn::ShiftRight<1>(exponent + hn::Set(ints, 128));
      store(hn::BitCast(floats, hn::ShiftLeft<23>(hn::Set(ints, 254) - half)), &factors[first]);
      store(hn::IfThenZeroElse(mean_square == zero(), hn::BitCast(floats, hn::ShiftLeft<23>(half))),
            &block.scales[first]);
    }
    if (const int64_t earlier = first - scaled_together; earlier >= 0) {
      for (int i = 0; i < scaled_together; ++i)
        block.rows[earlier + i] = targets[i] = scratch + (earlier + i) * stride;
      store(scale_and_pair(targets, depth, &factors[earlier]), &block.terms[earlier]);
    }
  }
}

void multiply_block(const Product& product, const Block& block) {
  const MatrixFormat& format = product.format;
  const int64_t tiles = ceil_div(block.count, most_tile_rows);
  const int64_t height = block.count / tiles;
  const int64_t taller = block.count % tiles;
  constexpr auto heights = std::make_integer_sequence<int, most_tile_rows>();
  Panel panel{.run_offsets = format.is_balanced ? Rows::single_run : product.left.run_offsets,
              .run_length = format.is_balanced ? format.depth : product.left.run_length,
              .output_stride = product.output_stride};
  // Between them, the tiles of a panel fetch the next one.
  panel.prefetch_step = std::min<int64_t>(ceil_div(2 * lanes * sizeof(float), tiles), 64);
  const int64_t first_panel = format.panel(0);
  const int64_t column_scales = format.column_scales();
  const int64_t padded_columns = format.padded_columns();

  for (int64_t index = product.panels.begin; index < product.panels.end; ++index) {
    const int64_t column = index * 2 * lanes;
    panel.weights = product.right + first_panel + column * format.depth;
    panel.columns = std::min(2 * lanes, format.columns - column);
    panel.epilogue = product.epilogue.from(block.first, column);
    const bool is_wide = panel.columns > lanes;
    Tile tile{.rows = block.rows.data(),
              .output = product.output + block.first * product.output_stride + column,
              .residual = panel.epilogue.residual,
              .row_terms = block.terms.data(),
              .row_scales = block.scales.data(),
              .prefetch = reinterpret_cast<uintptr_t>(panel.weights +
                                                      (is_wide ? 2 : 1) * lanes * format.depth)};
    if (format.is_balanced) {
      panel.column_scales = product.right + column_scales + column;
      panel.column_terms = panel.column_scales + padded_columns;
      const bool may_pair = block.may_pair && panel.column_terms[padded_columns] != 0;
      tile.paired_depth = may_pair ? format.depth / 3 * 3 : 0;
    }
    for (int64_t t = 0; t < tiles; ++t) {
      const int64_t rows = height + (t < taller ? 1 : 0);
      tile_kernel(format.is_balanced, rows, is_wide, heights)(panel, tile);
      tile.rows += rows;
      tile.row_terms += rows;
      tile.row_scales += rows;
      tile.output += rows * panel.output_stride;
      tile.prefetch += panel.prefetch_step * format.depth;
      if (tile.residual != nullptr) tile.residual += rows * panel.epilogue.residual_stride;
    }
    if (panel.epilogue.has_activation()) {
      cpu::activate(panel.epilogue, tile.output - block.count * panel.output_stride, block.count,
                    panel.output_stride, panel.columns);
    }
  }
}

/// With one row, each weight is used once and the time goes on reading it, so nothing is paired.
template <int width>
HWY_INLINE void row_panel(const Product& product, const float* row, const float* weights,
                          int64_t column) {
  constexpr int chains = 4;
  const MatrixFormat& format = product.format;
  const float* const rows[] = {row};
  Sums<1, width> sums[chains] = {};
  int64_t k = 0;
  for (; k + chains <= format.depth; k += chains) {
    FOVEAL_UNROLL
    for (int i = 0; i < chains; ++i)
      add_products(rows, k + i, weights + (k + i) * width * lanes, sums[i]);
  }
  for (; k < format.depth; ++k) add_products(rows, k, weights + k * width * lanes, sums[0]);

  const Panel panel{.epilogue = product.epilogue.from(0, column)};
  const Part last(format.columns - column - (width - 1) * lanes);
  FOVEAL_UNROLL
  for (int j = 0; j < width; ++j) {
    Vec sum = (sums[0][0][j] + sums[1][0][j]) + (sums[2][0][j] + sums[3][0][j]);
    if (format.is_balanced)
      sum *= load(product.right + format.column_scales() + column + j * lanes);
    sums[0][0][j] = sum + bias_of<width>(panel, last, j);
  }
  store_sums(panel, {.output = product.output + column, .residual = panel.epilogue.residual}, last,
             sums[0]);
}

void multiply_row(const Product& product, float* scratch) {
  const MatrixFormat& format = product.format;
  const float* row = product.left.data + product.left.run_offsets.front();
  if (format.is_balanced) {
    for_each_vector(format.depth, [&](int64_t at, auto part) HWY_ATTR {
      store(part.load(row + at) * load(product.right + MatrixFormat::depth_scales() + at),
            scratch + at);
    });
    row = scratch;
  }
  const int64_t first = product.panels.begin * 2 * lanes;
  const int64_t end = std::min(product.panels.end * 2 * lanes, format.columns);
  const float* weights = product.right + format.panel(product.panels.begin);
  for (int64_t column = first; column < end;
       column += 2 * lanes, weights += 2 * lanes * format.depth) {
    end - column > lanes ? row_panel<2>(product, row, weights, column)
                         : row_panel<1>(product, row, weights, column);
  }
  if (product.epilogue.has_activation()) {
    cpu::activate(product.epilogue.from(0, first), product.output + first, 1, 0, end - first);
  }
}

void multiply(const Product& product, float* scratch) {
  const Rows& left = product.left;
  if (left.count <= 0 || product.panels.size() == 0) return;
  if (left.count == 1 && left.run_offsets.size() == 1) return multiply_row(product, scratch);
  const int64_t most = left.count <= most_tile_rows ? most_tile_rows : block_rows(product.format);
  // Blocks of even size, in whole tiles.
  const int64_t step =
      std::min(most, round_up(ceil_div(left.count, ceil_div(left.count, most)), most_tile_rows));
  // Lines of one row each are the same as one line.
  const int64_t line_rows = left.line_rows == 1 ? INT64_MAX : left.line_rows;
  const int64_t stride = left.line_rows == 1 ? left.line_stride : left.stride;
  int64_t offset = 0;
  int64_t in_line = 0;
  Block block;
  for (block.first = 0; block.first < left.count; block.first += step) {
    block.count = std::min(step, left.count - block.first);
    for (int64_t i = 0; i < block.count;) {
      const int64_t end = i + std::min(block.count - i, line_rows - in_line);
      in_line += end - i;
      for (; i < end; ++i, offset += stride) block.rows[i] = left.data + offset;
      if (in_line == line_rows) {
        in_line = 0;
        offset += left.line_stride - line_rows * stride;
      }
    }
    if (product.format.is_balanced) scale_block(product, block, scratch);
    multiply_block(product, block);
  }
}

}  // namespace
}  // namespace foveal::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace foveal::cpu {

void multiply(const Product& product, float* scratch) {
  FOVEAL_DISPATCH(multiply)(product, scratch);
}

int64_t multiply_scratch_floats(const MatrixFormat& format, int64_t rows) {
  return format.is_balanced
             ? round_up(std::min(rows, block_rows(format)), 4) * scaled_row_floats(format)
             : 0;
}

double multiply_cycles(const MatrixFormat& format, int64_t rows) {
  // Two multiplications start each cycle, once a tile has eight sums to spread their latency over.
  const double vectors = static_cast<double>(format.padded_columns() / format.lanes);
  if (rows == 1) return 1.5 * vectors * static_cast<double>(format.depth) + 100;
  const auto busy_rows = static_cast<double>(std::max<int64_t>(rows, 4));
  const auto depth = static_cast<double>(format.depth);
  const double per_row = format.is_balanced ? vectors * (depth * 0.38 + 3.5) + depth / 5 + 30
                                            : vectors * (depth * 0.5 + 2);
  return busy_rows * per_row + 100;
}

}  // namespace foveal::cpu
#endif
