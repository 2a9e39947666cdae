#include "backends/cpu/kernels/integer_multiply.h"

#include <array>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/kernels/integer_multiply.cc"
#include <hwy/foreach_target.h>

#include "backends/cpu/kernels/integers-inl.h"
#include "backends/cpu/kernels/interleaved-inl.h"
#include "backends/cpu/kernels/lane_tiles-inl.h"

HWY_BEFORE_NAMESPACE();
namespace foveal::cpu::HWY_NAMESPACE {
namespace {

constexpr int widest = panel_vectors_for(lanes);
/// Rows that are finished together. The heights of all tiles divide it.
constexpr int64_t batch_rows = 48;
constexpr int64_t most_rows = 5 * batch_rows;

/// NEON also keeps a vector of each row in a register.
constexpr int tile_rows(int width) {
  if (is_arm) return width > 2 ? 4 : 8;
  return width == widest ? 6 : 8;
}

/// Rows that go through all panels together. They are listed, unless they are evenly spaced.
struct RowBlock {
  int64_t first;
  int64_t count;
  int64_t spacing;  // In bytes, or 0 for a list.
  std::array<const std::byte*, most_rows> rows;
};

struct IntegerPanel {
  alignas(64) int32_t starts[widest * lanes];
  const int32_t* weights;
  int64_t columns;
  std::span<const int64_t> run_offsets;  // In units.
  int64_t run_bytes;
  uintptr_t prefetch;
  int64_t prefetch_step;

  bool writes_bytes;  // Otherwise whole vectors of sums.
  const float* scales;
  ops::Levels levels;
  Pixels<std::byte> output;
};

template <int width>
class ByteWriter {
 public:
  HWY_INLINE explicit ByteWriter(const IntegerPanel& panel)
      : rescaler_(panel.levels),
        last_(panel.columns - (width - 1) * lanes),
        all_(hn::FirstN(octets, panel.columns)),
        columns_(panel.columns) {
    set_to_zero(scales_);
    if (!panel.writes_bytes) return;
    FOVEAL_UNROLL
    for (int j = 0; j < width; ++j)
      scales_[j] =
          j + 1 < width ? load(panel.scales + j * lanes) : last_.load(panel.scales + j * lanes);
  }

  HWY_INLINE void write(const IntVec (&sums)[width], std::byte* output) const {
    auto* target = reinterpret_cast<uint8_t*>(output);
    if constexpr (width == 4 && is_arm) {
      store_within(rescaler_(sums, scales_), target, columns_);
    } else if constexpr (width == 4) {
      hn::BlendedStore(rescaler_(sums, scales_), all_, octets, target);
    } else {
      FOVEAL_UNROLL
      for (int j = 0; j + 1 < width; ++j)
        Whole::store_bytes(rescaler_(sums[j], scales_[j]), target + j * lanes);
      last_.store_bytes(rescaler_(sums[width - 1], scales_[width - 1]),
                        target + (width - 1) * lanes);
    }
  }

 private:
  std::conditional_t<width == 4, PackingRescaler, Rescaler> rescaler_;
  Part last_;
  hn::Mask<decltype(octets)> all_;
  int64_t columns_;
  Vec scales_[width];
};

template <int unit_bytes, int height, int width>
HWY_NOINLINE void integer_tiles(IntegerPanel& panel, const RowBlock& block, Range range) {
  const bool writes_bytes = panel.writes_bytes;
  const int64_t prefetch_step = panel.prefetch_step;
  const int64_t output_stride = panel.output.stride;
  const int64_t spacing = block.spacing;
  std::byte* output = panel.output.data;
  uintptr_t prefetch = panel.prefetch;
  const ByteWriter<width> writer(panel);
  const std::byte* rows[height];
  FOVEAL_UNROLL
  for (int i = 0; i < height; ++i) rows[i] = block.rows[0] + i * spacing;
  for (; range.size() >= height; range.begin += height) {
    if (spacing == 0) {
      FOVEAL_UNROLL
      for (int i = 0; i < height; ++i) rows[i] = block.rows[range.begin + i];
    }
    IntVec sums[height][width];
    FOVEAL_UNROLL
    for (int i = 0; i < height * width; ++i)
      sums[i / width][i % width] = hn::Load(ints, panel.starts + i % width * lanes);
    const int32_t* weights = panel.weights;
    const int64_t* offset = panel.run_offsets.data();
    do {
      int64_t k = *offset * unit_bytes + range.begin * spacing;
      const int64_t end = k + panel.run_bytes;
#if HWY_ARCH_ARM
      add_run_by_lanes<unit_bytes>(rows, k, end, weights, sums, prefetch, prefetch_step);
#else
      do {
        if constexpr (width == widest) prefetch_to_l2(prefetch += prefetch_step);
        IntVec right[width];
        FOVEAL_UNROLL
        for (int j = 0; j < width; ++j) right[j] = hn::LoadU(ints, weights + j * lanes);
        FOVEAL_UNROLL
        for (int i = 0; i < height; ++i) {
          const IntVec left = splat_word(rows[i] + k);
          FOVEAL_UNROLL
          for (int j = 0; j < width; ++j) accumulate_dots<unit_bytes>(sums[i][j], left, right[j]);
        }
        weights += width * lanes;
        k += 4;
      } while (k != end);
#endif
    } while (++offset != std::to_address(panel.run_offsets.end()));
    FOVEAL_UNROLL
    for (int i = 0; i < height * width; ++i) settle(sums[i / width][i % width]);
    if (writes_bytes) {
      FOVEAL_UNROLL
      for (int i = 0; i < height; ++i, output += output_stride) writer.write(sums[i], output);
    } else {
      FOVEAL_UNROLL
      for (int i = 0; i < height; ++i, output += output_stride) {
        FOVEAL_UNROLL
        for (int j = 0; j < width; ++j)
          hn::StoreU(sums[i][j], ints, reinterpret_cast<int32_t*>(output) + j * lanes);
      }
    }
  }
  panel.prefetch = prefetch;
  panel.output.data = output;
  if constexpr (height > 1) {
    constexpr int lower = height > 4 ? 4 : height / 2;
    if (range.size() > 0) integer_tiles<unit_bytes, lower, width>(panel, block, range);
  }
}

template <int unit_bytes, int width = widest>
void tiles_of_width(IntegerPanel& panel, const RowBlock& block, Range range) {
  if constexpr (width > 1) {
    if (panel.columns <= (width - 1) * lanes)
      return tiles_of_width<unit_bytes, width - 1>(panel, block, range);
  }
  integer_tiles<unit_bytes, tile_rows(width), width>(panel, block, range);
}

void multiply_panel(const IntegerProduct& product, int64_t index, const RowBlock& block) {
  const IntegerFormat& format = product.format;
  const int64_t column = index * widest * lanes;
  const IntegerEpilogue& epilogue = product.epilogue;
  IntegerPanel panel;
  panel.weights = product.right + format.panel(index);
  panel.columns = std::min(widest * lanes, format.columns - column);
  panel.run_offsets = product.left.run_offsets;
  panel.run_bytes = product.left.run_length * format.unit_bytes;
  panel.levels = epilogue.levels;
  // Between them, the tiles of a panel fetch the next one.
  panel.prefetch = reinterpret_cast<uintptr_t>(panel.weights + widest * lanes * format.words);
  panel.prefetch_step =
      std::min<uint32_t>(6 * widest * lanes * 4 / static_cast<uint32_t>(block.count) + 1, 64);
  for (int64_t at = 0; at < panel.columns; at += lanes) {
    IntVec start = hn::LoadU(ints, product.right + column + at) * hn::Set(ints, -product.left_zero);
    if (epilogue.bias != nullptr)
      start += load_ints(epilogue.bias + column + at, Part(panel.columns - at));
    hn::Store(start, ints, panel.starts + at);
  }

  auto run_tiles = tiles_of_width<2>;
  if constexpr (may_multiply_bytes)
    run_tiles = format.unit_bytes == 1 ? tiles_of_width<1> : run_tiles;
  const Pixels<std::byte> output{product.output.row(block.first) + column * size_of(epilogue.dtype),
                                 product.output.stride};
  panel.writes_bytes = epilogue.is_plain_rescaling();
  if (panel.writes_bytes || (epilogue.dtype == DType::i32 && panel.columns % lanes == 0)) {
    panel.scales = epilogue.from(0, column).scales;
    panel.output = output;
    run_tiles(panel, block, {0, block.count});
    return;
  }
  alignas(64) int32_t sums[batch_rows * widest * lanes];

  for (int64_t row = 0; row < block.count; row += batch_rows) {
    const int64_t count = std::min(batch_rows, block.count - row);
    panel.output = {reinterpret_cast<std::byte*>(sums), widest * lanes * 4};
    run_tiles(panel, block, {row, row + count});
    cpu::finish_sums(epilogue.from(block.first + row, column), {sums, widest * lanes}, count,
                     panel.columns, {output.row(row), output.stride});
  }
}

void multiply_integers(const IntegerProduct& product) {
  const RowsOf<std::byte>& left = product.left;
  const int64_t unit_bytes = product.format.unit_bytes;
  const int64_t stride = left.row_stride() * unit_bytes;
  const int64_t line_rows = left.is_one_line() ? left.count : left.line_rows;
  // As for floats, blocks keep within long lines unless that means streaming weights more often.
  constexpr int64_t few_words = 4096;
  const bool within_lines =
      stride != 0 &&
      (left.is_one_line() || (line_rows >= batch_rows && product.format.size() <= few_words));
  const int64_t span = within_lines ? line_rows : left.count;
  const int64_t step = round_up(ceil_div(span, ceil_div(span, most_rows)), batch_rows / 2);

  RowBlock block;
  block.spacing = within_lines ? stride : 0;
  int64_t line_start = 0;
  int64_t in_line = 0;
  for (block.first = 0; block.first < left.count; block.first += block.count) {
    block.count = std::min(step, within_lines ? line_rows - in_line : left.count - block.first);
    for (int64_t i = 0; i < (within_lines ? 1 : block.count); ++i) {
      block.rows[i] = left.data + line_start + in_line * stride;
      in_line += within_lines ? block.count : 1;
      if (in_line == line_rows) {
        in_line = 0;
        line_start += left.line_stride * unit_bytes;
      }
    }
    for (int64_t panel = product.panels.begin; panel < product.panels.end; ++panel)
      multiply_panel(product, panel, block);
  }
}

}  // namespace
}  // namespace foveal::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace foveal::cpu {

void multiply_integers(const IntegerProduct& product) {
  if (product.left.count > 0) FOVEAL_DISPATCH_DOTS(multiply_integers)(product);
}

double multiply_cycles(const IntegerFormat& format, int64_t rows) {
  const auto vectors =
      static_cast<double>(format.padded_columns()) / static_cast<double>(format.lanes);
  // Halves take NEON two multiplications, and only one of its pipes does those.
  const double per_word = format.splits_words() ? 2 : 0.5;
  return static_cast<double>(std::max<int64_t>(rows, 2)) * vectors *
             (static_cast<double>(format.words) * per_word + 2) +
         100;
}

}  // namespace foveal::cpu
#endif
