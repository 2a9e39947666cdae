#include "backends/cpu/kernels/multiply.h"

#include <array>

#include <optional>
#include <utility>

#include "core/dtype.h"

#ifndef FOVEAL_MULTIPLY_ONCE
#define FOVEAL_MULTIPLY_ONCE
namespace foveal::cpu {
namespace {

constexpr int64_t most_block_rows = 240;

/// An odd number of cache lines, so that the rows of a tile fall in different cache sets.
int64_t row_floats(int64_t floats) { return ((floats / 16 + 2) | 1) * 16; }

int64_t l2_floats() {
  static const int64_t floats = target().l2_bytes / size_of(DType::f32);
  return floats;
}

bool stays_in_l2(const MatrixFormat& format) { return format.size() <= l2_floats() / 4; }

/// How many rows to take through all panels before moving on.
int64_t block_rows(const MatrixFormat& format) {
  constexpr int64_t l1_share = 4096;
  // While the right-hand side stays in L2, the rows may as well stay in L1.
  const int64_t room = stays_in_l2(format) ? l1_share : l2_floats() * 5 / 8;
  return std::clamp<int64_t>(room / format.words() / 40 * 40, 40, most_block_rows);
}

}  // namespace
}  // namespace foveal::cpu
#endif

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/kernels/multiply.cc"
#include <hwy/foreach_target.h>

#include "backends/cpu/kernels/narrow_tiles-inl.h"
#include "backends/cpu/kernels/scale_left-inl.h"
#include "backends/cpu/kernels/tiles-inl.h"

HWY_BEFORE_NAMESPACE();
namespace foveal::cpu::HWY_NAMESPACE {
namespace {

/// NEON also keeps a vector of each row in a register.
constexpr int most_tile_rows = is_arm ? 8 : registers == 32 ? 10 : 6;
constexpr int most_widest_rows = 8;  // Of a tile three vectors wide.

using TileKernel = void (*)(const Panel&, const Tiles&);

template <int... index>
TileKernel tile_kernel(const MatrixFormat& format, int fold, int64_t height, int64_t width,
                       std::integer_sequence<int, index...> /*heights*/) {
  if constexpr (lanes >= 8) {
    static constexpr TileKernel narrow[][2] = {
        {narrow_tiles<index + 1, 1>, narrow_tiles<index + 1, 2>}...};
    if (format.is_narrow) return narrow[height - 1][width - 1];
  }
  if constexpr (lanes == 16) {
    static constexpr TileKernel scaled[][2] = {
        {scaled_tiles<index + 1, 1>, scaled_tiles<index + 1, 2>}...};
    if (format.is_balanced) return scaled[height - 1][width - 1];
    static constexpr TileKernel folded[][3] = {
        {plain_tiles<index + 1, 1, 2>, plain_tiles<index + 1, 2, 2>,
         plain_tiles<std::min(index + 1, most_widest_rows), 3, 2>}...};
    if (fold == 2) return folded[height - 1][width - 1];
    static constexpr TileKernel narrowest[] = {plain_tiles<index + 1, 1, 4>...};
    if (fold == 4) return narrowest[height - 1];
  }
  static constexpr TileKernel plain[][2] = {
      {plain_tiles<index + 1, 1, 1>, plain_tiles<index + 1, 2, 1>}...};
  return plain[height - 1][width - 1];
}

/// Rows that go through all panels together.
struct Block {
  int64_t first;
  int64_t count;
  /// If set, the rows are this far apart, and only the first is listed.
  std::optional<int64_t> stride;
  std::array<const float*, most_block_rows> rows;
  std::array<float, most_block_rows + lanes> terms;
  std::array<float, most_block_rows + lanes> scales;
  bool may_pair;
};

/// Divides a block into tiles that differ in height by one at most.
struct Division {
  Division(int64_t rows, int most_rows)
      : tiles(static_cast<uint32_t>(rows + most_rows - 1) / most_rows),
        height(static_cast<uint32_t>(rows) / tiles),
        taller(rows - tiles * height) {}

  uint32_t tiles, height, taller;
};

void multiply_panel(const Product& product, const Block& block, const Division& division,
                    const Panel& panel, int fold, Tiles tiles) {
  const int64_t width = ceil_div(panel.columns * fold, lanes);
  const float* evenly_spaced[most_tile_rows];
  for (int64_t done = 0, row = 0; done < division.tiles; done += tiles.count) {
    const int64_t height = division.height + (done < division.taller ? 1 : 0);
    tiles.rows = &block.rows[row];
    tiles.count = 1;
    if (block.stride) {
      for (int i = 0; i < height; ++i) evenly_spaced[i] = block.rows[0] + (row + i) * *block.stride;
      tiles.rows = evenly_spaced;
      tiles.row_step = height * *block.stride;
      tiles.count = (done < division.taller ? division.taller : division.tiles) - done;
    }
    tiles.row_terms = &block.terms[row];
    tiles.row_scales = &block.scales[row];
    tile_kernel(product.format, fold, height, width,
                std::make_integer_sequence<int, most_tile_rows>())(panel, tiles);
    const int64_t rows = tiles.count * height;
    row += rows;
    tiles.output += rows * panel.output_stride;
    tiles.prefetch += tiles.count * panel.prefetch_step * product.format.words();
    if (tiles.residual != nullptr) tiles.residual += rows * panel.epilogue.residual_stride;
  }
}

void multiply_block(const Product& product, const Block& block) {
  const MatrixFormat& format = product.format;
  const Division division(block.count, most_tile_rows);
  Panel panel{.run_offsets = format.is_balanced ? Rows::single_run : product.left.run_offsets,
              .run_length = format.is_balanced ? format.words() : product.left.run_length,
              .output_stride = product.output_stride};
  // Between them, the tiles of a panel fetch the next one.
  panel.prefetch_step =
      std::min<uint32_t>((2 * lanes * sizeof(float) - 1) / division.tiles + 1, 64);

  for (int64_t index = product.panels.begin; index < product.panels.end; ++index) {
    const int64_t column = index * 2 * lanes;
    panel.weights = product.right + format.panel(index);
    panel.columns = std::min(2 * lanes, format.columns - column);
    panel.epilogue = product.epilogue.from(block.first, column);
    if (format.is_balanced) {
      panel.column_scales = product.right + format.column_scales() + column;
      panel.column_terms = product.right + format.column_terms() + column;
      const bool may_pair = block.may_pair && product.right[format.pairing_flags() + column] != 0;
      panel.paired_depth = may_pair ? format.depth / 3 * 3 : 0;
    }
    float* output = product.output + block.first * product.output_stride + column;
    const int fold = format.fold(index);
    multiply_panel(
        product, block,
        fold > 1 && panel.columns > lanes ? Division(block.count, most_widest_rows) : division,
        panel, fold,
        {.output = output,
         .residual = panel.epilogue.residual,
         .prefetch = reinterpret_cast<uintptr_t>(panel.weights +
                                                 format.panel_width(index) * format.words())});
    if (panel.epilogue.has_activation())
      cpu::activate(panel.epilogue, output, block.count, panel.output_stride, panel.columns);
  }
}

/// With one row, each weight is used once and the time goes on reading it, so nothing is paired.
template <int width>
HWY_INLINE void row_panel(const Product& product, const float* row, const float* weights,
                          int64_t column) {
  constexpr int chains = 4;
  const MatrixFormat& format = product.format;
  const float* const rows[] = {row};
  Sums<1, width> sums[chains];
  FOVEAL_UNROLL
  for (auto& chain : sums) set_to_zero(chain[0]);
  int64_t k = 0;
  for (; k + chains <= format.depth; k += chains) {
    FOVEAL_UNROLL
    for (int i = 0; i < chains; ++i)
      add_products(rows, k + i, weights + (k + i) * width * lanes, sums[i]);
  }
  for (; k < format.depth; ++k) add_products(rows, k, weights + k * width * lanes, sums[0]);

  const Panel panel{.columns = format.columns - column,
                    .epilogue = product.epilogue.from(0, column)};
  Writer<width> writer(panel, product.output + column, panel.epilogue.residual);
  FOVEAL_UNROLL
  for (int j = 0; j < width; ++j) {
    Vec sum = (sums[0][0][j] + sums[1][0][j]) + (sums[2][0][j] + sums[3][0][j]);
    if (format.is_balanced)
      sum *= load(product.right + format.column_scales() + column + j * lanes);
    sums[0][0][j] = sum + writer.bias(j);
  }
  writer.write(sums[0]);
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

void multiply_rows(const Product& product, float* scratch) {
  const Rows& left = product.left;
  const MatrixFormat& format = product.format;
  const int64_t stride = left.row_stride();
  const bool is_one_line = left.is_one_line();
  const int64_t line_rows = is_one_line ? left.count : left.line_rows;
  // Blocks keep within long lines, where their rows are evenly spaced, unless that means streaming
  // large weights more often.
  const int64_t most = block_rows(format);
  const bool within_lines =
      !format.is_balanced &&
      (is_one_line || (line_rows >= 4 * most_tile_rows && stays_in_l2(format)));
  const int64_t span = within_lines ? line_rows : left.count;
  const int64_t step =
      span <= most ? span
                   : std::min(most, round_up(ceil_div(span, ceil_div(span, most)), most_tile_rows));

  Block block;
  int64_t offset = 0;
  int64_t in_line = 0;
  for (block.first = 0; block.first < left.count; block.first += block.count) {
    block.count = std::min(step, within_lines ? line_rows - in_line : left.count - block.first);
    block.stride = within_lines ? std::optional(stride) : std::nullopt;
    for (int64_t i = 0; i < block.count;) {
      const int64_t count = std::min(block.count - i, line_rows - in_line);
      for (int64_t j = 0; j < (within_lines ? 1 : count); ++j)
        block.rows[i + j] = left.data + offset + j * stride;
      i += count;
      in_line += count;
      offset += count * stride;
      if (in_line == line_rows) {
        in_line = 0;
        offset += left.line_stride - line_rows * stride;
      }
    }
    if (format.is_balanced) block.stride = row_floats(format.words());
    if (format.is_narrow) {
      const Pixels<float> staging{scratch, row_floats(format.depth)};
      float* words = staging.row(staged_rows);
      narrow_left(product, block.rows.data(), block.count, staging, {words, *block.stride},
                  block.scales.data());
      block.may_pair = false;
      block.rows[0] = words;
    } else if (format.is_balanced) {
      block.may_pair = scale_left(product, block.rows.data(), block.count, scratch, *block.stride,
                                  block.terms.data(), block.scales.data());
      block.rows[0] = scratch;
    }
    multiply_block(product, block);
  }
}

void multiply(const Product& product, float* scratch) {
  const Rows& left = product.left;
  const MatrixFormat& format = product.format;
  if (left.count <= 0 || product.panels.size() == 0) return;
  if (left.count == 1 && left.run_offsets.size() == 1 && !format.is_narrow) {
    Product rest = product;
    if (format.fold(product.panels.end - 1) > 1) --rest.panels.end;
    if (rest.panels.size() > 0) multiply_row(rest, scratch);
    rest.panels = {rest.panels.end, product.panels.end};
    if (rest.panels.size() > 0) multiply_rows(rest, scratch);
  } else {
    multiply_rows(product, scratch);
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
  if (!format.is_balanced) return 0;
  return round_up(std::min(rows, block_rows(format)), 4) * row_floats(format.words()) +
         (format.is_narrow ? HWY_NAMESPACE::staged_rows * row_floats(format.depth) : 0);
}

double multiply_cycles(const MatrixFormat& format, int64_t rows) {
  // Two multiplications start each cycle, once a tile has eight sums to spread their latency over.
  const double vectors =
      static_cast<double>(round_up(format.columns, format.lanes / format.last_fold)) /
      static_cast<double>(format.lanes);
  if (rows == 1) return 1.5 * vectors * static_cast<double>(format.words()) + 100;
  const auto busy_rows = static_cast<double>(std::max<int64_t>(rows, 4));
  const auto depth = static_cast<double>(format.depth);
  const double per_step = format.is_narrow ? 0.25 : 0.375;
  const double per_row = format.is_balanced ? vectors * (depth * per_step + 3.5) +
                                                  depth * (format.is_narrow ? 0.2 : 0.3) + 16
                                            : vectors * (depth * 0.5 + 2);
  return busy_rows * per_row + 100;
}

}  // namespace foveal::cpu
#endif
