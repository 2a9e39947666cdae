#include "backends/cpu/training/winograd_gradient.h"

#include <algorithm>

#include "backends/cpu/kernels/transposed_product.h"
#include "backends/cpu/kernels/winograd.h"
#include "backends/cpu/steps/blocks.h"
#include "backends/cpu/steps/matrices.h"
#include "backends/cpu/training/parts.h"

namespace foveal::cpu {
namespace {

/// For a block of channels and filters, the products of each point are summed over all tiles in
/// L2, and only then become taps.
class WinogradGradient {
 public:
  explicit WinogradGradient(const Geometry& geometry)
      : g_(geometry),
        across_(ceil_div(g_.out_width, shape.width)),
        per_image_(across_ * ceil_div(g_.out_height, shape.height)),
        block_channels_(2 * target().lanes),
        block_filters_(4 * target().lanes),
        input_points_(odd_lines(block_tiles * block_channels_)),
        cotangent_points_(odd_lines(block_tiles * block_filters_)),
        sum_points_(odd_lines(block_channels_ * block_filters_)) {}

  int64_t blocks() const {
    return ceil_div(g_.channels, block_channels_) * ceil_div(g_.filters, block_filters_);
  }

  Kernel::Traits traits() const {
    constexpr double per_point = 3.5;  // To transform a vector.
    const int64_t tiles = g_.batch * per_image_, products = g_.channels * g_.filters;
    const int64_t transformed = tiles * (g_.channels * ceil_div(g_.filters, block_filters_) +
                                         g_.filters * ceil_div(g_.channels, block_channels_));
    const int64_t floats = shape.points() * (input_points_ + cotangent_points_ + sum_points_) +
                           transposed_product_scratch_floats(block_tiles);
    return {.name = "winograd weight gradient",
            .cycles = shape.points() * (cycles_for_vectors(tiles * products, 0.65) +
                                        cycles_for_vectors(transformed + products, per_point)),
            .multiply_adds = g_.pixels() * shape.taps() * products,
            .scratch_bytes = floats * size_of(DType::f32)};
  }

  void run(const Work& work, Share of_tiles, Share of_blocks, float* result) const {
    const Range tiles = of_tiles.of(g_.batch * per_image_), mine = of_blocks.of(blocks());
    if (tiles.size() == 0) std::fill_n(result, shape.taps() * g_.channels * g_.filters, 0);
    const int64_t per_row = ceil_div(g_.filters, block_filters_);
    for (int64_t block = mine.begin; block < mine.end && tiles.size() > 0; ++block) {
      const int64_t channel = block / per_row * block_channels_;
      const int64_t filter = block % per_row * block_filters_;
      run_block(work, tiles, {channel, std::min(channel + block_channels_, g_.channels)},
                {filter, std::min(filter + block_filters_, g_.filters)}, result);
    }
  }

 private:
  static constexpr WinogradShape shape{4, 4};
  static constexpr int64_t block_tiles = 32;

  void run_block(const Work& work, Range tiles, Range channels, Range filters,
                 float* result) const {
    auto* inputs = work.scratch_as<float>();
    float* cotangents = inputs + shape.points() * input_points_;
    float* sums = cotangents + shape.points() * cotangent_points_;
    const int64_t width = round_up(filters.size(), target().lanes);
    for_each_block(tiles, block_tiles, [&](Range some) {
      for_each_matrix(some, per_image_, [&](int64_t image, Range in_image) {
        const int64_t done = image * per_image_ + in_image.begin - some.begin;
        Image<const float> x =
            g_.input_image(work.operand<float>(0) + channels.begin, g_.channels, image);
        x.channels = channels.size();
        winograd_transforms(shape).input(
            x, g_.down.pad_low, g_.across.pad_low,
            {across_, in_image, inputs + done * block_channels_, input_points_, block_channels_});
        const Image<float> dy =
            g_.output_image(work.operand<float>(1) + filters.begin, g_.filters, image);
        winograd_cotangent_points(
            {dy.data, dy.height, dy.width, filters.size(), dy.stride},
            {across_, in_image, cotangents + done * width, cotangent_points_, width});
      });
      for (int point = 0; point < shape.points(); ++point) {
        multiply_transposed(
            {inputs + point * input_points_, block_channels_,
             cotangents + point * cotangent_points_, width, some.size(), channels.size(), width,
             sums + point * sum_points_, width, some.begin > tiles.begin},
            sums + shape.points() * sum_points_);
      }
    });
    for (int64_t row = 0; row < channels.size(); ++row) {
      winograd_tap_gradients(sums + row * width, sum_points_, filters.size(),
                             result + (channels.begin + row) * g_.filters + filters.begin,
                             g_.channels * g_.filters);
    }
  }

  Geometry g_;
  int64_t across_, per_image_;  // Tiles.
  int64_t block_channels_, block_filters_;
  // From point to point.
  int64_t input_points_, cotangent_points_, sum_points_;
};

}  // namespace

bool try_winograd_gradient(Builder& builder, const Geometry& geometry,
                           const std::vector<Place>& inputs, const Place& result,
                           double cycles_to_beat) {
  for (const WindowAxis& along : {geometry.down, geometry.across}) {
    if (along != WindowAxis{.size = 3, .pad_low = along.pad_low, .pad_high = along.pad_high})
      return false;
  }
  const WinogradGradient gradient(geometry);
  if (gradient.traits().cycles >= cycles_to_beat) return false;
  const int threads = builder.options().threads;
  if (gradient.blocks() < int64_t{4} * threads) {
    add_sum_in_parts(builder, gradient.traits(), inputs, result, threads,
                     [gradient](const Work& work, Share part, float* sums) {
                       gradient.run(work, part, {}, sums);
                     });
  } else {
    add_step(builder, gradient.traits(), inputs, {result}, [gradient](const Work& work) {
      gradient.run(work, {}, work.share, work.operand<float>(2));
    });
  }
  return true;
}

}  // namespace foveal::cpu
