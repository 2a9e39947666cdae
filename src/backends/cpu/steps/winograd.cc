#include "backends/cpu/steps/winograd.h"

#include "backends/cpu/kernels/multiply.h"
#include "backends/cpu/kernels/winograd.h"
#include "backends/cpu/steps/blocks.h"
#include "backends/cpu/steps/matrices.h"

namespace foveal::cpu {
namespace {

struct Tiling {
  Tiling(const Geometry& geometry, WinogradShape shape, Precision precision)
      : shape(shape),
        points(shape.points()),
        down(ceil_div(geometry.out_height, shape.height)),
        across(ceil_div(geometry.out_width, shape.width)),
        tiles(geometry.batch * down * across),
        format(weight_format(geometry, geometry.channels, tiles, precision)) {
    // As many tiles as leave their points in L2, but enough to be worth streaming the weights for.
    const int64_t tile_bytes =
        points * (format.padded_depth() + format.padded_columns()) * size_of(DType::f32);
    const bool weights_stay = points * format.size() * size_of(DType::f32) <= target().l2_bytes / 3;
    const int64_t fitting = target().l2_bytes / (weights_stay ? 4 : 2) / tile_bytes;
    block = std::min(tiles, std::max<int64_t>(fitting / 10 * 10, weights_stay ? 10 : 30));
  }

  double transform_cycles() const {
    const int64_t vectors = (format.padded_depth() + format.padded_columns()) / format.lanes;
    return 3 * static_cast<double>(points * tiles * vectors);
  }
  double product_cycles() const {
    const int64_t blocks = ceil_div(tiles, block);
    return static_cast<double>(blocks * points) * multiply_cycles(format, ceil_div(tiles, blocks));
  }
  double cycles() const {
    return transform_cycles() + cycles_with_weights(product_cycles(), points * format.size());
  }

  int64_t point_stride(int64_t tile_stride) const { return odd_lines(block * tile_stride); }

  WinogradShape shape;
  int points;
  int64_t down, across, tiles;
  MatrixFormat format;
  int64_t block;  ///< Tiles that are transformed and multiplied together.
};

std::string_view name_of(WinogradShape shape) {
  if (shape.width == 1) return "winograd 4x1";
  return shape.width == 2 ? "winograd 2x2" : "winograd 4x4";
}

class WinogradKernel final : public Kernel {
 public:
  WinogradKernel(const Geometry& geometry, const Tiling& tiling, int64_t input_stride,
                 int64_t output_stride, const EpilogueOperands& epilogue, int output)
      : g_(geometry),
        t_(tiling),
        input_stride_(input_stride),
        output_stride_(output_stride),
        epilogue_(epilogue),
        output_(output),
        input_points_(t_.point_stride(t_.format.padded_depth())),
        output_points_(t_.point_stride(t_.format.padded_columns())) {
    size_ = {.lines = t_.tiles,
             .panels = t_.format.panels(),
             .cycles = t_.product_cycles(),
             .preparing_cycles = t_.transform_cycles() / 2,
             .weight_floats = t_.points * t_.format.size(),
             .input_floats = g_.input_shape().product()};
    const int64_t floats =
        t_.points * (input_points_ + output_points_) + multiply_scratch_floats(t_.format, t_.block);
    traits_ = {.name = name_of(t_.shape),
               .cycles = t_.cycles() + epilogue.cycles(g_.pixels() * g_.filters),
               .multiply_adds = g_.pixels() * g_.filters * g_.channels * g_.taps(),
               .scratch_bytes = floats * size_of(DType::f32),
               .takes_bands = true,
               .reads_around = true};
  }

  bool splits_by_rows(int threads) const override { return !splits_by_columns(size_, threads); }
  Range rows_read(Range rows) const override { return g_.rows_read(rows); }
  int64_t band_start(int64_t row) const override {
    const int64_t y = row % g_.out_height;
    return row - y + std::min(round_up(y, t_.shape.height), g_.out_height);
  }
  int64_t band_start_before(int64_t row) const override {
    return row - row % g_.out_height % t_.shape.height;
  }

  void run(const Work& work) const override {
    const Range lines = work.band.of(g_.lines());
    Range tiles{first_tile(lines.begin), first_tile(lines.end)};
    Range panels{0, t_.format.panels()};
    if (splits_by_columns(size_, work.share.count)) {
      panels = work.share.of(panels.end);
    } else {
      const Range mine = work.share.of(tiles.size());
      tiles = {tiles.begin + mine.begin, tiles.begin + mine.end};
    }
    if (panels.size() == 0) return;
    for_each_block(tiles, t_.block, [&](Range block) { run_block(work, block, panels); });
  }

 private:
  int64_t first_tile(int64_t line) const {
    return (line / g_.out_height * t_.down + ceil_div(line % g_.out_height, t_.shape.height)) *
           t_.across;
  }

  /// Calls `body(image, points)` for the part of each image that is in `tiles`.
  template <class Body>
  void for_each_image(Range tiles, float* data, int64_t point_stride, int64_t tile_stride,
                      const Body& body) const {
    for_each_matrix(tiles, t_.down * t_.across, [&](int64_t image, Range some) {
      body(image, WinogradTiles{t_.across, some, data, point_stride, tile_stride});
      data += some.size() * tile_stride;
    });
  }

  void run_block(const Work& work, Range tiles, Range panels) const {
    const MatrixFormat& format = t_.format;
    auto* inputs = work.scratch_as<float>();
    float* sums = inputs + t_.points * input_points_;
    for_each_image(tiles, inputs, input_points_, format.padded_depth(),
                   [&](int64_t image, const WinogradTiles& points) {
                     winograd_transforms(t_.shape).input(
                         g_.input_image(work.operand<float>(0), input_stride_, image),
                         g_.down.pad_low, g_.across.pad_low, points);
                   });
    for (int point = 0; point < t_.points; ++point) {
      multiply({.left = {inputs + point * input_points_, tiles.size(), format.padded_depth(),
                         format.depth},
                .format = format,
                .right = work.operand<float>(1) + point * format.size(),
                .panels = panels,
                .output = sums + point * output_points_,
                .output_stride = format.padded_columns()},
               sums + t_.points * output_points_);
    }
    const int64_t filter = panels.begin * format.panel_columns();
    for_each_image(tiles, sums + filter, output_points_, format.padded_columns(),
                   [&](int64_t image, const WinogradTiles& points) {
                     Image<float> output = g_.output_image(work.operand<float>(output_) + filter,
                                                           output_stride_, image);
                     output.channels =
                         std::min(g_.filters, panels.end * format.panel_columns()) - filter;
                     winograd_transforms(t_.shape).output(
                         points, output,
                         epilogue_.bind(work).from(image * g_.out_height * g_.out_width, filter));
                   });
  }

  Geometry g_;
  Tiling t_;
  ProductSize size_;
  int64_t input_stride_;
  int64_t output_stride_;
  EpilogueOperands epilogue_;
  int output_;
  // From point to point.
  int64_t input_points_;
  int64_t output_points_;
};

}  // namespace

void add_winograd(Builder& builder, const Group& group, const Geometry& geometry,
                  WinogradShape shape) {
  const std::vector<Id>& operands = builder.program()[group.head()].operands;
  const Tiling tiling(geometry, shape, builder.options().precision);
  std::vector<Place> inputs{builder.matrix(operands[0]),
                            builder.packed(operands[1], winograd_packing(tiling.format, shape))};
  const EpilogueOperands epilogue(builder, group, inputs);
  const Place result = builder.matrix_result(group.root());
  auto kernel = std::make_unique<WinogradKernel>(geometry, tiling, *inputs[0].row_stride(),
                                                 *result.row_stride(), epilogue, inputs.size());
  builder.add(std::move(kernel), std::move(inputs), {result});
}

double winograd_cycles(const Geometry& geometry, WinogradShape shape, Precision precision) {
  const Tiling tiling(geometry, shape, precision);
  return tiling.cycles() + packing_cycles(geometry, tiling.points * tiling.format.size());
}

}  // namespace foveal::cpu
