#include "backends/gpu/kernels/tiling.h"

#include <algorithm>
#include <array>
#include <cmath>

namespace foveal::gpu {
namespace {

constexpr auto scalar_tiles = std::to_array<Tile>({
    {128, 128, 8, 8, 8},
    {128, 64, 16, 8, 8},
    {64, 128, 16, 8, 8},
    {64, 64, 16, 8, 4},
    {128, 32, 16, 8, 4},
    {128, 16, 16, 4, 4},
    {64, 32, 16, 4, 4},
    {32, 64, 16, 4, 4},
    {32, 32, 16, 4, 4},
    {32, 32, 8, 4, 4},
    {16, 64, 16, 4, 4},
    {4, 128, 8, 4, 4},
});

/// A warp holds 8 `thread_rows` by 4 `thread_columns`.
constexpr auto tensor_tiles = std::to_array<Tile>({
    {128, 128, 32, 8, 8},
    {128, 64, 32, 4, 8},
    {64, 128, 32, 4, 8},
    {64, 64, 32, 4, 8},
    {128, 32, 32, 4, 8},
    {128, 16, 32, 4, 4},
    {64, 32, 32, 2, 8},
    {32, 64, 32, 2, 8},
    {32, 32, 32, 2, 4},
    {16, 64, 32, 2, 4},
});

// One compute unit of a recent GPU, in cycles.
constexpr double multiply_adds_per_cycle = 128;
constexpr double tensor_multiply_adds_per_cycle = 1024;
constexpr double shared_words_per_cycle = 64;
constexpr double global_words_per_cycle = 16;
constexpr double load_latency = 600;
constexpr double launch_cycles = 4500;
constexpr int64_t registers = 64 << 10;
constexpr int64_t scheduled_threads = 128;

/// For both copies of both operands.
int64_t shared_bytes_of(const Tile& tile, bool uses_tensor_cores, DType dtype) {
  if (uses_tensor_cores) return 2 * (tile.rows + tile.columns) * tile.depth * size_of(DType::f16);
  return 2 * (tile.rows + tile.columns + 2 * tile_padding) * tile.depth * size_of(dtype);
}

double cycles_of(const Target& target, const ProductSize& size, const Tiling& tiling) {
  const Tile& tile = tiling.tile;
  const int64_t groups = size.batches * ceil_div(size.rows, tile.rows) *
                         ceil_div(size.columns, tile.columns) * tiling.parts;
  const int64_t per_unit = ceil_div(groups, target.units);
  const int64_t thread_registers = 2 * tile.thread_rows * tile.thread_columns + 40;
  const int64_t at_once =
      std::clamp<int64_t>(registers / (tile.threads() * thread_registers), 1, 16);

  const double sums = tile.rows * tile.columns;
  const double read_words = tile.threads() * (tile.thread_rows + tile.thread_columns) *
                            (tiling.uses_tensor_cores ? 1.0 / 8 : 0.5);
  const double work =
      tile.depth * (sums / (tiling.uses_tensor_cores ? tensor_multiply_adds_per_cycle
                                                     : multiply_adds_per_cycle) +
                    read_words / shared_words_per_cycle +
                    (tile.rows + tile.columns) / (2 * global_words_per_cycle));
  // Alone on its unit, a group waits for memory, and a small one leaves schedulers idle.
  const double alone = std::max(
      load_latency, work * static_cast<double>(ceil_div(scheduled_threads, tile.threads())));
  const double step = std::max(static_cast<double>(per_unit) * work,
                               static_cast<double>(ceil_div(per_unit, at_once)) * alone);
  const double stores = static_cast<double>(per_unit) * sums / global_words_per_cycle;
  const double second_pass =
      launch_cycles + stores + static_cast<double>(tiling.parts) * load_latency / 8;
  return static_cast<double>(tiling.steps + 1) * step + stores +
         (tiling.parts > 1 ? second_pass : 0);
}

}  // namespace

Tiling choose_tiling(const Target& target, const ProductSize& size, DType dtype) {
  constexpr int64_t least_tensor_depth = 16;
  constexpr int64_t most_parts = 256;
  const bool uses_tensor_cores =
      target.uses_tensor_cores && dtype == DType::f32 && size.depth >= least_tensor_depth;
  // Splitting is for products that would leave units idle, which bounds their partial sums.
  const int64_t useful_parts = std::clamp<int64_t>(
      64 * target.busy_threads() / (size.batches * size.rows * size.columns), 1, most_parts);
  Tiling best{};
  double least_cycles = INFINITY;
  for (const Tile& tile : uses_tensor_cores ? std::span<const Tile>(tensor_tiles) : scalar_tiles) {
    if (tile.threads() > target.threads ||
        shared_bytes_of(tile, uses_tensor_cores, dtype) > target.shared_bytes) {
      continue;
    }
    const int64_t all_steps = ceil_div(size.depth, tile.depth);
    for (int64_t parts = 1; parts <= std::min(all_steps, useful_parts); parts += 1 + parts / 4) {
      const int64_t steps = ceil_div(all_steps, parts);
      const Tiling tiling{tile, uses_tensor_cores, ceil_div(all_steps, steps), steps};
      if (const double cycles = cycles_of(target, size, tiling); cycles < least_cycles) {
        least_cycles = cycles;
        best = tiling;
      }
    }
  }
  return best;
}

}  // namespace foveal::gpu
