#include "backends/cpu/kernels/integer_multiply.h"

#include <array>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/kernels/integer_multiply.cc"
#include <hwy/foreach_target.h>

#include "backends/cpu/kernels/integers-inl.h"

HWY_BEFORE_NAMESPACE();
namespace foveal::cpu::HWY_NAMESPACE {
namespace {

constexpr int widest = lanes == 16 ? 4 : 2;
/// Rows that are finished together. The heights of all tiles divide it.
constexpr int64_t batch_rows = 48;
constexpr int64_t most_rows = 5 * batch_rows;

struct IntegerPanel {
  alignas(64) int32_t starts[widest * lanes];
  const int32_t* weights;
  int64_t columns;
  std::span<const int64_t> run_offsets;  // In units.
  int64_t run_bytes;
  uintptr_t prefetch;
  int64_t prefetch_step;

  // Tiles write bytes themselves if there are scales, and otherwise sums of the widest panel.
  const float* scales;
  ops::Levels levels;
  Pixels<std::byte> output;
};

template <int height, int width>
HWY_INLINE void write_tile(const IntegerPanel& panel, const IntVec (&sums)[height][width],
                           std::byte* output) {
  const int64_t stride = panel.output.stride;
  if (panel.scales == nullptr) {
    FOVEAL_UNROLL
    for (int i = 0; i < height * width; ++i) {
      hn::Store(sums[i / width][i % width], ints,
                reinterpret_cast<int32_t*>(output) + (i / width * widest + i % width) * lanes);
    }
    return;
  }
  const Rescaler rescaler(panel.levels);
  const Part last(panel.columns - (width - 1) * lanes);
  Vec scales[width];
  FOVEAL_UNROLL
  for (int j = 0; j < width; ++j)
    scales[j] =
        j + 1 < width ? load(panel.scales + j * lanes) : last.load(panel.scales + j * lanes);
  FOVEAL_UNROLL
  for (int i = 0; i < height; ++i, output += stride) {
    FOVEAL_UNROLL
    for (int j = 0; j < width; ++j) {
      const IntVec y =
          rescaler.levels(rescaler.in_floats(hn::ConvertTo(floats, sums[i][j]), scales[j]));
      auto* target = reinterpret_cast<uint8_t*>(output) + j * lanes;
      j + 1 < width ? Whole::store_bytes(y, target) : last.store_bytes(y, target);
    }
  }
}

template <int unit_bytes, int height, int width>
HWY_NOINLINE void integer_tiles(IntegerPanel& panel, const std::byte* const* all_rows,
                                int64_t count) {
  std::byte* output = panel.output.data;
  uintptr_t prefetch = panel.prefetch;
  const int64_t prefetch_step = panel.prefetch_step;
  for (; count >= height; count -= height, all_rows += height) {
    const std::byte* rows[height];
    std::copy_n(all_rows, height, rows);
    IntVec sums[height][width];
    FOVEAL_UNROLL
    for (int i = 0; i < height * width; ++i)
      sums[i / width][i % width] = hn::Load(ints, panel.starts + i % width * lanes);
    const int32_t* weights = panel.weights;
    for (const int64_t offset : panel.run_offsets) {
      int64_t k = offset * unit_bytes;
      const int64_t end = k + panel.run_bytes;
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
    }
    write_tile(panel, sums, output);
    output += height * panel.output.stride;
  }
  panel.prefetch = prefetch;
  panel.output.data = output;
  if constexpr (height > 1) {
    constexpr int lower = height > 4 ? 4 : height / 2;
    if (count > 0) integer_tiles<unit_bytes, lower, width>(panel, all_rows, count);
  }
}

template <int unit_bytes, int width = widest>
void tiles_of_width(IntegerPanel& panel, const std::byte* const* rows, int64_t count) {
  if constexpr (width > 1) {
    if (panel.columns <= (width - 1) * lanes)
      return tiles_of_width<unit_bytes, width - 1>(panel, rows, count);
  }
  integer_tiles<unit_bytes, width == widest ? 6 : 8, width>(panel, rows, count);
}

void multiply_panel(const IntegerProduct& product, int64_t index, int64_t first_row,
                    std::span<const std::byte* const> rows) {
  const IntegerFormat& format = product.format;
  const int64_t column = index * widest * lanes;
  const IntegerEpilogue& epilogue = product.epilogue;
  IntegerPanel panel;
  panel.weights = product.right + format.panel(index);
  panel.columns = std::min(widest * lanes, format.columns - column);
  panel.run_offsets = product.left.run_offsets;
  panel.run_bytes = product.left.run_length * format.unit_bytes;
  // Between them, the tiles of a panel fetch the next one.
  panel.prefetch = reinterpret_cast<uintptr_t>(panel.weights + widest * lanes * format.words);
  panel.prefetch_step = std::min<uint32_t>(6 * widest * lanes * 4 / rows.size() + 1, 64);
  for (int64_t at = 0; at < panel.columns; at += lanes) {
    IntVec start = hn::LoadU(ints, product.right + column + at) * hn::Set(ints, -product.left_zero);
    if (epilogue.bias != nullptr)
      start += load_ints(epilogue.bias + column + at, Part(panel.columns - at));
    hn::Store(start, ints, panel.starts + at);
  }

  auto run_tiles = tiles_of_width<2>;
  if constexpr (lanes == 16) run_tiles = format.unit_bytes == 1 ? tiles_of_width<1> : run_tiles;
  Pixels<std::byte> output = product.output;
  output.data += first_row * output.stride + column * size_of(epilogue.dtype);
  if (size_of(epilogue.dtype) == 1 && !epilogue.sum &&
      rescales_in_floats(epilogue.scales + column, panel.columns)) {
    panel.scales = epilogue.scales + column;
    panel.levels = epilogue.levels;
    panel.output = output;
    run_tiles(panel, rows.data(), std::ssize(rows));
    return;
  }
  panel.scales = nullptr;
  alignas(64) int32_t sums[batch_rows * widest * lanes];
  for (int64_t row = 0; row < std::ssize(rows); row += batch_rows) {
    const int64_t count = std::min(batch_rows, std::ssize(rows) - row);
    panel.output = {reinterpret_cast<std::byte*>(sums), widest * lanes * 4};
    run_tiles(panel, &rows[row], count);
    cpu::finish_sums(epilogue.from(first_row + row, column), {sums, widest * lanes}, count,
                     panel.columns, {output.data + row * output.stride, output.stride});
  }
}

void multiply_integers(const IntegerProduct& product) {
  const RowsOf<std::byte>& left = product.left;
  const int64_t unit_bytes = product.format.unit_bytes;
  const int64_t step =
      round_up(ceil_div(left.count, ceil_div(left.count, most_rows)), batch_rows / 2);
  std::array<const std::byte*, most_rows> rows;
  int64_t line_start = 0;
  int64_t in_line = 0;
  for (int64_t first = 0; first < left.count; first += step) {
    const int64_t count = std::min(step, left.count - first);
    for (int64_t i = 0; i < count; ++i) {
      rows[i] = left.data + (line_start + in_line * left.stride) * unit_bytes;
      if (++in_line == left.line_rows) {
        in_line = 0;
        line_start += left.line_stride;
      }
    }
    for (int64_t panel = product.panels.begin; panel < product.panels.end; ++panel)
      multiply_panel(product, panel, first, std::span(rows).first(count));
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
  return static_cast<double>(std::max<int64_t>(rows, 2)) * vectors *
             (static_cast<double>(format.words) * 0.5 + 2) +
         100;
}

}  // namespace foveal::cpu
#endif
