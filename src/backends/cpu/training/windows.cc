#include <algorithm>

#include "backends/cpu/kernels/transposed_product.h"
#include "backends/cpu/kernels/window_gradients.h"
#include "backends/cpu/steps/blocks.h"
#include "backends/cpu/steps/geometry.h"
#include "backends/cpu/steps/matrices.h"
#include "backends/cpu/training/parts.h"
#include "backends/cpu/training/winograd_gradient.h"
#include "ops/backward.h"

namespace foveal::cpu {
namespace {

Image<const float> cotangent_image(const Geometry& g, const float* data, int64_t image) {
  return {data + image * g.out_height * g.out_width * g.filters, g.out_height, g.out_width,
          g.filters, g.filters};
}

Image<float> gradient_image(const Geometry& g, float* data, int64_t image) {
  return {data + image * g.height * g.width * g.channels, g.height, g.width, g.channels,
          g.channels};
}

/// The windows, transposed, times the cotangent: in blocks of both that stay in L2.
class DenseWeightGradient {
 public:
  DenseWeightGradient(const Geometry& geometry, int64_t groups)
      : g_(geometry),
        groups_(groups),
        rows_(g_.taps() * g_.channels / groups),
        columns_(g_.filters / groups),
        block_pixels_(std::min(g_.pixels(), transposed_product_depth)),
        stride_(odd_lines(most_rows())) {}

  Kernel::Traits traits() const {
    return {.name = "weight gradient",
            .cycles = cycles_for_vectors(rows_ * g_.filters * g_.pixels(), 0.6),
            .multiply_adds = rows_ * g_.filters * g_.pixels(),
            .scratch_bytes =
                (block_pixels_ * stride_ + transposed_product_scratch_floats(block_pixels_)) *
                size_of(DType::f32)};
  }

  /// Threads that take different pixels must add up their results; those that take different rows
  /// of the result must each read and pack all of the cotangent.
  bool divides_pixels() const { return 2 * rows_ <= g_.pixels(); }

  void run(const Work& work, Share of_pixels, Share of_rows, float* sums) const {
    const Range pixels = of_pixels.of(g_.pixels()), rows = of_rows.of(rows_);
    if (pixels.size() == 0) std::fill_n(sums, rows_ * g_.filters, 0);
    auto* windows = work.scratch_as<float>();
    for (int64_t group = 0; group < groups_; ++group) {
      for_each_block(rows, most_rows(), [&](Range some_rows) {
        for_each_block(pixels, block_pixels_, [&](Range some) {
          unfold(work.operand<float>(0), group, some, some_rows, windows);
          multiply_transposed({windows, stride_,
                               work.operand<float>(1) + some.begin * g_.filters + group * columns_,
                               g_.filters, some.size(), some_rows.size(), columns_,
                               sums + some_rows.begin * g_.filters + group * columns_, g_.filters,
                               some.begin > pixels.begin},
                              windows + block_pixels_ * stride_);
        });
      });
    }
  }

 private:
  /// Enough to pay for reading the cotangent, and so few that their sums stay in L2.
  int64_t most_rows() const {
    return std::min(rows_, std::clamp<int64_t>(target().l2_bytes / 8 / columns_, 128, 640));
  }

  void unfold(const float* x, int64_t group, Range pixels, Range rows, float* windows) const {
    const int64_t per_image = g_.out_height * g_.out_width, channels = g_.channels / groups_;
    for_each_matrix(pixels, per_image, [&](int64_t index, Range some) {
      Image<const float> image = g_.input_image(x + group * channels, g_.channels, index);
      image.channels = channels;
      unfold_windows(image, g_.down, g_.across, g_.out_width, some, rows, windows, stride_);
      windows += some.size() * stride_;
    });
  }

  Geometry g_;
  int64_t groups_;
  int64_t rows_, columns_;  // Of each group's result.
  int64_t block_pixels_;
  int64_t stride_;  // Of the unfolded windows.
};

void add_depthwise_weights(Builder& builder, const Geometry& g, const std::vector<Place>& inputs,
                           const Place& result) {
  const int64_t products = g.pixels() * g.taps() * g.channels;
  add_sum_in_parts(
      builder,
      {.name = "depthwise weight gradient",
       .cycles = cycles_for_vectors(products, 1.5),
       .multiply_adds = products},
      inputs, result, builder.options().threads, [g](const Work& work, Share part, float* sums) {
        std::fill_n(sums, g.taps() * g.channels, 0);
        g.for_each_image(part.of(g.lines()), [&](int64_t image, Range rows) {
          add_depthwise_weight_gradient(
              {g.down, g.across, g.input_image(work.operand<float>(0), g.channels, image),
               cotangent_image(g, work.operand<float>(1), image)},
              rows, sums);
        });
      });
}

}  // namespace

void add_weight_gradient(Builder& builder, Id id) {
  const auto& settings = *builder.program()[id].as_composite<ops::WeightGradient>();
  const std::vector<Place> inputs = dense_operands(builder, id);
  const Shape &x = inputs[0].shape(), &dy = inputs[1].shape();
  const Geometry g = settings.window.size() == 1 ? Geometry(x, dy, settings.window, true)
                                                 : Geometry::of_product(x, dy, settings.window);
  const Place result = builder.dense_result(id);
  if (settings.groups == g.channels && settings.groups == g.filters &&
      g.down.input_dilation * g.across.input_dilation == 1) {
    return add_depthwise_weights(builder, g, inputs, result);
  }
  const DenseWeightGradient dense(g, settings.groups);
  if (builder.is_training() && settings.groups == 1 &&
      try_winograd_gradient(builder, g, inputs, result, dense.traits().cycles)) {
    return;
  }
  if (dense.divides_pixels()) {
    add_sum_in_parts(
        builder, dense.traits(), inputs, result, builder.options().threads,
        [dense](const Work& work, Share part, float* sums) { dense.run(work, part, {}, sums); });
    return;
  }
  add_step(builder, dense.traits(), inputs, {result},
           [dense](const Work& work) { dense.run(work, {}, work.share, work.operand<float>(2)); });
}

void add_depthwise_gradient(Builder& builder, Id id) {
  const auto& settings = *builder.program()[id].as_composite<ops::DepthwiseGradient>();
  const std::vector<Place> inputs = dense_operands(builder, id);
  const Geometry g(settings.input, inputs[0].shape(), settings.window, true);
  const int64_t products = g.pixels() * g.taps() * g.channels;
  add_step(builder,
           {.name = "depthwise gradient",
            .cycles = cycles_for_vectors(products, 2),
            .multiply_adds = products},
           inputs, {builder.dense_result(id)}, [g](const Work& work) {
             for_each_matrix(
                 work.part(g.batch * g.height), g.height, [&](int64_t image, Range rows) {
                   depthwise_data_gradient(
                       {g.down, g.across, gradient_image(g, work.operand<float>(2), image),
                        cotangent_image(g, work.operand<float>(0), image)},
                       rows, work.operand<float>(1));
                 });
           });
}

void add_max_pool_gradient(Builder& builder, Id id) {
  const Window& window = builder.program()[id].as_composite<ops::MaxPoolGradient>()->window;
  const std::vector<Place> inputs = dense_operands(builder, id);
  const Geometry g(inputs[0].shape(), inputs[1].shape(), window, true);
  const int64_t lanes = target().lanes, vectors = ceil_div(g.channels, lanes);
  add_step(builder,
           {.name = "pool gradient",
            .cycles = cycles_for_vectors(g.pixels() * g.taps() * g.channels, 4)},
           inputs, {builder.dense_result(id)}, [=](const Work& work) {
             // Windows overlap, so threads divide the images and the channels.
             for_each_matrix(work.part(g.batch * vectors), vectors, [&](int64_t image, Range some) {
               const int64_t first = some.begin * lanes;
               WindowGradientJob<float> job{
                   g.down, g.across, gradient_image(g, work.operand<float>(2) + first, image),
                   cotangent_image(g, work.operand<float>(1) + first, image)};
               job.input.channels = std::min(some.end * lanes, g.channels) - first;
               max_pool_gradient(
                   job, g.input_image(work.operand<float>(0) + first, g.channels, image).data);
             });
           });
}

}  // namespace foveal::cpu
