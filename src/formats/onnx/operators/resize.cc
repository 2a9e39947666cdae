#include <algorithm>
#include <array>
#include <cmath>

#include "formats/onnx/operators/adapter.h"
#include "ops/movement.h"
#include "ops/resize.h"

namespace foveal::onnx {
namespace {

using Axes = std::vector<ops::ResizeAxis>;

/// An empty tensor also stands for an input that was left out.
std::vector<double> fetch_numbers(Value list) {
  return list ? list.fetch().to_doubles() : std::vector<double>();
}

Axes scaled_axes(Value x, const Dims& axes, std::span<const double> scales) {
  require(std::ssize(scales) == axes.size(), "expected {} scales, got {}", axes.size(),
          scales.size());
  Axes resized;
  for (int i = 0; i < axes.size(); ++i) {
    require(scales[i] > 0, "expected positive scales, got {}", scales[i]);
    const int64_t extent = x.dim(axes[i]);
    // In float32, as exporters have it: 10 * 0.7 is then 7, and not just short of it.
    const float length = static_cast<float>(extent) * static_cast<float>(scales[i]);
    resized.push_back({axes[i], scales[i] == 1 ? extent : ops::resized_extent(length), scales[i]});
  }
  return resized;
}

Axes sized_axes(const NodeContext& node, const Dims& axes, const Shape& sizes) {
  require(sizes.size() == axes.size(), "expected {} sizes, got {}", axes.size(), sizes);
  const auto fit = choice<ops::Aspect>(node, "keep_aspect_ratio_policy",
                                       {{"stretch", ops::Aspect::stretch},
                                        {"not_larger", ops::Aspect::inside},
                                        {"not_smaller", ops::Aspect::around}});
  return ops::sized_axes(node.input(0), axes, sizes, fit);
}

ops::Interpolation interpolation_of(const NodeContext& node) {
  using enum ops::Interpolation;
  return choice<ops::Interpolation>(
      node, "mode",
      {{"nearest", nearest}, {"linear", linear}, {"bilinear", linear}, {"cubic", cubic}});
}

ops::Alignment alignment_of(const NodeContext& node) {
  using enum ops::Alignment;
  return choice<ops::Alignment>(node, "coordinate_transformation_mode",
                                {{"half_pixel", half_pixel},
                                 {"half_pixel_symmetric", half_pixel_symmetric},
                                 {"pytorch_half_pixel", pytorch_half_pixel},
                                 {"align_corners", align_corners},
                                 {"asymmetric", asymmetric},
                                 {"tf_half_pixel_for_nn", tf_half_pixel_for_nn},
                                 {"tf_crop_and_resize", tf_crop_and_resize}});
}

ops::NearestRounding rounding_of(const NodeContext& node) {
  using Rounding = ops::NearestRounding;
  return choice<Rounding>(node, "nearest_mode",
                          {{"round_prefer_floor", Rounding::half_down},
                           {"round_prefer_ceil", Rounding::half_up},
                           {"floor", Rounding::floor},
                           {"ceil", Rounding::ceil}});
}

Results upsample(const NodeContext& node) {
  const Value x = node.input(0);
  std::vector<double> scales;
  if (node.has("width_scale")) {
    scales = {1, 1, node.get<double>("height_scale"), node.get<double>("width_scale")};
  } else {
    scales =
        node.has("scales") ? node.get<std::vector<double>>("scales") : fetch_numbers(node.input(1));
  }
  return ops::resize(x, scaled_axes(x, Dims::range(0, x.rank()), scales),
                     {interpolation_of(node), ops::Alignment::asymmetric,
                      ops::NearestRounding::floor_unless_shrinking});
}

Results resize(const NodeContext& node) {
  if (node.version() < 11) return upsample(node);
  const Value x = node.input(0);
  const ops::ResizeOptions options{interpolation_of(node),
                                   alignment_of(node),
                                   rounding_of(node),
                                   node.number("cubic_coeff_a", -0.75),
                                   node.flag("antialias"),
                                   node.flag("exclude_outside"),
                                   node.number("extrapolation_value", 0)};
  const Dims axes = ops::checked_axes(node.dims("axes", Dims::range(0, x.rank())), x.rank());
  const Shape sizes = dims_from(node, "sizes", 3).value_or(Shape());
  Axes resized = sizes.empty() ? scaled_axes(x, axes, fetch_numbers(node.optional(2)))
                               : sized_axes(node, axes, sizes);
  if (options.alignment == ops::Alignment::tf_crop_and_resize) {
    const std::vector<double> region = fetch_numbers(node.input(1));
    require(region.size() == 2 * resized.size(), "expected a region of {} numbers, got {}",
            2 * resized.size(), region.size());
    for (size_t i = 0; i < resized.size(); ++i) {
      resized[i].begin = region[i];
      resized[i].end = region[resized.size() + i];
    }
  }
  return ops::resize(x, resized, options);
}

constexpr auto resize_table = std::to_array<Operator>({
    {"Resize",
     "antialias axes coordinate_transformation_mode cubic_coeff_a exclude_outside "
     "extrapolation_value keep_aspect_ratio_policy mode nearest_mode",
     resize},
    {"Upsample", "height_scale mode scales width_scale", upsample},
});

}  // namespace

std::span<const Operator> resize_operators() { return resize_table; }

}  // namespace foveal::onnx
