#include "backends/cpu/steps/integer_winograd.h"

#include "backends/cpu/kernels/integer_winograd.h"
#include "backends/cpu/steps/blocks.h"

namespace foveal::cpu {
namespace {

struct ByteTiling {
  explicit ByteTiling(const Geometry& geometry)
      : down(ceil_div(geometry.out_height, 2)),
        across(ceil_div(geometry.out_width, 2)),
        tiles(geometry.batch * down * across),
        format{ceil_div(geometry.channels, 2), geometry.filters, 2},
        input_stride(round_up(geometry.channels, 32)),
        sum_stride(round_up(geometry.filters, 16)) {}

  double cycles() const {
    const int64_t vectors = (format.words + format.columns) / format.lanes + 4;
    const double products = integer_winograd_points * multiply_cycles(format, tiles);
    return cycles_with_weights(products, integer_winograd_points * format.size()) +
           2.0 * integer_winograd_points * static_cast<double>(tiles * vectors);
  }

  /// Tiles that are transformed and multiplied together.
  static constexpr int64_t block = 24;

  int64_t down, across, tiles;
  IntegerFormat format;
  int64_t input_stride, sum_stride;  ///< From tile to tile.
};

class ByteWinogradKernel final : public Kernel {
 public:
  ByteWinogradKernel(const Geometry& geometry, const ByteTiling& tiling, int64_t input_stride,
                     const LayerOperands& operands)
      : g_(geometry),
        t_(tiling),
        input_stride_(input_stride),
        operands_(operands),
        // A cache line more, so that the points of a tile fall in different cache sets.
        input_points_(ByteTiling::block * t_.input_stride + 32),
        sum_points_(ByteTiling::block * t_.sum_stride + 16) {
    traits_ = {.name = "int8 winograd",
               .cycles = t_.cycles() + operands.cycles(),
               .multiply_adds = g_.pixels() * g_.filters * g_.channels * g_.taps(),
               .scratch_bytes = integer_winograd_points * (2 * input_points_ + 4 * sum_points_) +
                                16 * t_.sum_stride};
  }

  void run(const Work& work) const override {
    for_each_block(work.part(t_.tiles), ByteTiling::block,
                   [&](Range block) { run_block(work, block); });
  }

 private:
  struct Corner {
    int64_t image, y, x;
  };
  Corner corner_of(int64_t tile) const {
    const int64_t line = tile / t_.across;
    return {line / t_.down, line % t_.down * 2, tile % t_.across * 2};
  }

  void run_block(const Work& work, Range tiles) const {
    auto* inputs = work.scratch_as<int16_t>();
    auto* sums = reinterpret_cast<int32_t*>(inputs + integer_winograd_points * input_points_);
    for (int64_t i = 0; i < tiles.size(); ++i) {
      const auto [image, y, x] = corner_of(tiles.begin + i);
      transform_byte_tile(g_.input_image(work.operand<const uint8_t>(0), input_stride_, image),
                          operands_.is_signed(), operands_.unsigned_zero(work), y - g_.down.pad_low,
                          x - g_.across.pad_low, inputs + i * t_.input_stride, input_points_);
    }
    for (int point = 0; point < integer_winograd_points; ++point) {
      multiply_integers({.left = {reinterpret_cast<std::byte*>(inputs + point * input_points_),
                                  tiles.size(), t_.input_stride, 2 * t_.format.words},
                         .format = t_.format,
                         .right = work.operand<int32_t>(1) + point * t_.format.size(),
                         .panels = {0, t_.format.panels()},
                         .output = {reinterpret_cast<std::byte*>(sums + point * sum_points_),
                                    4 * t_.sum_stride}});
    }
    const IntegerEpilogue epilogue = operands_.epilogue(work);
    const Pixels<int32_t> square{sums + integer_winograd_points * sum_points_, t_.sum_stride};
    for (int64_t i = 0; i < tiles.size(); ++i) {
      const auto [image, y, x] = corner_of(tiles.begin + i);
      transform_sum_tile(sums + i * t_.sum_stride, sum_points_, epilogue.bias, g_.filters,
                         square.data, square.stride);
      for (int64_t row = 0; row < std::min<int64_t>(2, g_.out_height - y); ++row) {
        const int64_t pixel = (image * g_.out_height + y + row) * g_.out_width + x;
        finish_sums(epilogue.from(pixel, 0), {square.row(2 * row), square.stride},
                    std::min<int64_t>(2, g_.out_width - x), g_.filters,
                    operands_.output(work, pixel, 0));
      }
    }
  }

  Geometry g_;
  ByteTiling t_;
  int64_t input_stride_;
  LayerOperands operands_;
  // From point to point.
  int64_t input_points_;
  int64_t sum_points_;
};

}  // namespace

bool try_integer_winograd(Builder& builder, const Group& group, const Geometry& geometry,
                          const WeightBytes& bytes) {
  const std::vector<Id>& operands = builder.program()[group.head()].operands;
  if (!fits_winograd(geometry.down) || !fits_winograd(geometry.across) || bytes.unit_bytes() == 1 ||
      !bytes.has_byte_zeros() || geometry.channels > most_winograd_channels ||
      !builder.is_weight(operands[1]))
    return false;
  const ByteTiling tiling(geometry);
  const IntegerFormat direct{geometry.taps() * tiling.format.words, geometry.filters, 2};
  if (cycles_with_weights(multiply_cycles(direct, geometry.pixels()), direct.size()) <=
      tiling.cycles())
    return false;
  std::vector inputs{builder.matrix(operands[0]),
                     builder.packed(operands[1], integer_winograd_packing(tiling.format, bytes))};
  const LayerOperands layer(builder, group, inputs);
  builder.add(
      std::make_unique<ByteWinogradKernel>(geometry, tiling, *inputs[0].row_stride(), layer),
      inputs, {layer.result()});
  return true;
}

}  // namespace foveal::cpu
