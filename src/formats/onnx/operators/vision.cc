#include <array>

#include "formats/image/image.h"
#include "formats/onnx/operators/adapter.h"
#include "ops/arithmetic.h"
#include "ops/checks.h"
#include "ops/detection.h"
#include "ops/movement.h"
#include "ops/sampling.h"

namespace foveal::onnx {
namespace {

Results affine_grid(const NodeContext& node) {
  const Shape size = fetch_dims(node.input(1));
  require(size.size() > 2, "expected a size of [N, C, spatial...], got {}", size);
  return ops::affine_grid(node.input(0), size.slice(2, size.size()), node.flag("align_corners"));
}

Results col2im(const NodeContext& node) {
  const Shape extents = fetch_dims(node.input(1));
  return ops::col2im(node.input(0), extents, window_of(node, extents, fetch_dims(node.input(2))));
}

Results deform_conv(const NodeContext& node) {
  const Value x = node.input(0), weights = node.input(1), bias = node.optional(3);
  const Window window =
      window_of(node, spatial_shape(x), node.dims("kernel_shape", spatial_shape(weights)));
  const Value y = ops::deform_conv(x, weights, node.input(2), node.optional(4), window,
                                   node.integer("group", 1), node.integer("offset_group", 1));
  ops::require_shape(bias, "the bias", {y.dim(1)});
  return bias ? y + per_channel(bias, y.rank()) : y;
}

Results grid_sample(const NodeContext& node) {
  using enum ops::SampleMode;
  using enum ops::Outside;
  const auto mode = choice<ops::SampleMode>(node, "mode",
                                            {{"linear", linear},
                                             {"bilinear", linear},
                                             {"nearest", nearest},
                                             {"cubic", cubic},
                                             {"bicubic", cubic}});
  const auto outside = choice<ops::Outside>(
      node, "padding_mode", {{"zeros", zeros}, {"border", border}, {"reflection", reflection}});
  return ops::grid_sample(node.input(0), node.input(1), mode, outside, node.flag("align_corners"));
}

/// The image's size is in its bytes, so they are fetched.
Results image_decoder(const NodeContext& node) {
  const Tensor bytes = node.input(0).fetch();
  require(bytes.dtype() == DType::u8, "expected bytes, got {}", bytes.type());
  const Value rgb = node.program().constant(read_image(bytes.elements<std::byte>(), {}));
  const std::string_view format = node.text("pixel_format", "RGB");
  if (format == "RGB") return rgb;
  if (format == "BGR") return ops::flip(rgb, {2});
  require(format == "Grayscale", "attribute 'pixel_format': unknown value '{}'", format);
  // The luma of BT.601, in 16-bit fixed point.
  const Value shares = node.program().constant(Tensor::of<int32_t>({3, 1}, {19595, 38470, 7471}));
  return cast((dot(cast(rgb, DType::i32), shares) + 32768) / 65536, DType::u8);
}

Results max_roi_pool(const NodeContext& node) {
  const Shape bins = node.dims("pooled_shape");
  require(bins.size() == 2, "attribute 'pooled_shape': expected 2 values, got {}", bins);
  return ops::roi_pool(node.input(0), node.input(1),
                       {bins[0], bins[1], node.number("spatial_scale", 1)});
}

Results non_max_suppression(const NodeContext& node) {
  return ops::nms(node.input(0), node.input(1),
                  {node.optional(2), node.optional(3), node.optional(4)},
                  node.flag("center_point_box"));
}

Results roi_align(const NodeContext& node) {
  const ops::RegionBins bins{node.integer("output_height", 1), node.integer("output_width", 1),
                             node.number("spatial_scale", 1)};
  const ops::RoiSampling sampling{
      node.integer("sampling_ratio", 0),
      choice<bool>(
          node, "coordinate_transformation_mode",
          {{"", node.version() >= 16}, {"half_pixel", true}, {"output_half_pixel", false}}),
      choice<bool>(node, "mode", {{"avg", false}, {"max", true}})};
  return ops::roi_align(node.input(0), node.input(1), node.input(2), bins, sampling);
}

constexpr auto vision_table = std::to_array<Operator>({
    {"AffineGrid", "align_corners", affine_grid},
    {"Col2Im", "dilations pads strides", col2im},
    {"DeformConv", "dilations group kernel_shape offset_group pads strides", deform_conv},
    {"GridSample", "align_corners mode padding_mode", grid_sample},
    {"ImageDecoder", "pixel_format", image_decoder},
    {"MaxRoiPool", "pooled_shape spatial_scale", max_roi_pool},
    {"NonMaxSuppression", "center_point_box", non_max_suppression},
    {"RoiAlign",
     "coordinate_transformation_mode mode output_height output_width sampling_ratio "
     "spatial_scale",
     roi_align},
});

}  // namespace

std::span<const Operator> vision_operators() { return vision_table; }

}  // namespace foveal::onnx
