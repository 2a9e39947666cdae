#include <algorithm>
#include <array>
#include <cmath>

#include "formats/tflite/operators/adapter.h"
#include "ops/checks.h"
#include "ops/composites.h"
#include "ops/detection.h"
#include "ops/movement.h"
#include "ops/pooling.h"
#include "ops/resize.h"

/// Pools, resizing and boxes.
namespace foveal::tflite {
namespace {

Window pool_window(const NodeContext& node) {
  return window_of(node, node.input(0).shape(),
                   {node.integer("height", 0), node.integer("width", 0)});
}

Results max_pool_2d(const NodeContext& node) {
  const Operand x(node, 0);
  const Value y = ops::max_pool(x.value, pool_window(node), false);
  return x.has_levels() ? ops::within_levels(y, output_levels(node))
                        : activated(y, activation_of(node));
}

/// The integers x / divisor, with ties away from zero.
Value nearest_quotient(Value x, const Term& divisor) {
  const Value half = divisor.beside(x) / 2;
  return (x + select(x > 0, half, -half)) / divisor;
}

Results average_pool_2d(const NodeContext& node) {
  const Operand x(node, 0);
  const Window window = pool_window(node);
  if (!x.has_levels()) return finished(node, ops::avg_pool(x.value, window, false, false));
  const Value sums = ops::pool(ScalarFn::add, cast(x.value, DType::i32), window);
  Value counts = scalar_like(sums, static_cast<double>(window[0].size * window[1].size));
  if (window[0].pad_high > 0 || window[1].pad_high > 0) {
    const Type plane{DType::i32, {1, x.value.dim(1), x.value.dim(2), 1}};
    counts = ops::pool(ScalarFn::add, ops::full(node.program(), plane, 1), window);
  }
  return ops::within_levels(cast(nearest_quotient(sums, counts), x.dtype), output_levels(node));
}

Results l2_pool_2d(const NodeContext& node) {
  const Value x = Operand(node, 0).real();
  return finished(node, ops::sqrt(ops::avg_pool(x * x, pool_window(node), false, false)));
}

/// The height and width that an image is resized to.
Shape new_size(const NodeContext& node) {
  const Value x = node.input(0);
  ops::require_rank(x, "the input", 4);
  const Shape size = fetch_dims(node.input(1));
  require(size.size() == 2 && std::min({size[0], size[1], x.dim(1), x.dim(2)}) > 0,
          "cannot resize {} to {}", x.shape(), size);
  Type{x.dtype(), {x.dim(0), size[0], size[1], x.dim(3)}}.check();
  return size;
}

/// How far the input advances, and how far the output meanwhile.
std::pair<double, double> spans_of(const NodeContext& node, int64_t from, int64_t to) {
  const int64_t cut = node.flag("align_corners") && to > 1 ? 1 : 0;
  return {from - cut, to - cut};
}

Results resize_nearest_neighbor(const NodeContext& node) {
  Value x = node.input(0);
  for (int axis = 1; const int64_t extent : new_size(node)) {
    // float32 decides on which side of a pixel's edge a place falls.
    const auto [from, to] = spans_of(node, x.dim(axis), extent);
    const float step = static_cast<float>(from) / static_cast<float>(to);
    const Value numbers = cast(iota(node.program(), extent), DType::f32);
    const Value places = (node.flag("half_pixel_centers") ? numbers + 0.5 : numbers) * step;
    const Value nearest = cast(places, DType::f64) + (node.flag("align_corners") ? 0.5 : 0);
    const auto last = static_cast<double>(x.dim(axis) - 1);
    x = gather(x, cast(ops::minimum(nearest, last), DType::i64), axis++);
  }
  return x;
}

/// Places along an axis are counted in these fractions of a pixel.
constexpr double subpixels = 1024;

/// `x` interpolated along `axis`, times `subpixels`.
Value integer_interpolation(const NodeContext& node, Value x, int axis, int64_t extent) {
  const auto [from, to] = spans_of(node, x.dim(axis), extent);
  const double step = std::floor((subpixels * from + std::floor(to / 2)) / to);
  const double start = node.flag("half_pixel_centers") ? std::floor(step / 2) - subpixels / 2 : 0;
  const auto last = static_cast<double>(x.dim(axis) - 1);
  const Value places = ops::clip(iota(node.program(), extent) * step + start, 0, last * subpixels);
  const Value before = places / subpixels;
  const Value share = reshape(cast(places - before * subpixels, x.dtype()),
                              Dims::filled(x.rank(), 1).with(axis, extent));
  return gather(x, before, axis) * (subpixels - share) +
         gather(x, ops::minimum(before + 1, last), axis) * share;
}

Results resize_bilinear(const NodeContext& node) {
  const Value x = node.input(0);
  const Shape size = new_size(node);
  if (x.dtype() == DType::i8 || x.dtype() == DType::i16) {
    Value y = cast(x, x.dtype() == DType::i8 ? DType::i32 : DType::i64);
    for (const int axis : {1, 2}) y = integer_interpolation(node, y, axis, size[axis - 1]);
    return cast(nearest_quotient(y, subpixels * subpixels), x.dtype());
  }
  using enum ops::Alignment;
  const ops::Alignment alignment = node.flag("align_corners")        ? align_corners
                                   : node.flag("half_pixel_centers") ? half_pixel
                                                                     : asymmetric;
  return ops::resize(x, ops::sized_axes(x, {1, 2}, size, ops::Aspect::stretch),
                     {ops::Interpolation::linear, alignment});
}

/// The indices of the kept boxes, filled up with zeros; their scores too if `soft`; their count.
template <bool soft>
Results suppress_boxes(const NodeContext& node) {
  if (soft && ops::fetch_number(node.input(5)) != 0) {
    fail(ErrorCode::unsupported, "soft suppression is not supported");
  }
  const Value scores = node.input(1);
  const Value rows = ops::nms(ops::unsqueeze(node.input(0), {0}), ops::unsqueeze(scores, {0, 1}),
                              {node.input(2), node.input(3), node.input(4)}, false);
  const Value kept = cast(ops::take(rows, 1, 2), DType::i32);
  const auto filled_up = [&](Value list) {
    return ops::pad(list, {0}, {fetch_integer(node.input(2)) - kept.size()},
                    ops::PadMode::constant);
  };
  const Value count = ops::full(node.program(), {DType::i32, {}}, static_cast<double>(kept.size()));
  if (soft) return {filled_up(kept), filled_up(gather(scores, kept, 0)), count};
  return {filled_up(kept), count};
}

constexpr std::string_view pool_options =
    "padding:i8 stride_w:i32 stride_h:i32 width:i32 height:i32 activation:i8";

constexpr auto image_table = std::to_array<Operator>({
    {"AVERAGE_POOL_2D", pool_options, average_pool_2d},
    {"L2_POOL_2D", pool_options, l2_pool_2d},
    {"MAX_POOL_2D", pool_options, max_pool_2d},
    {"NON_MAX_SUPPRESSION_V4", "", suppress_boxes<false>},
    {"NON_MAX_SUPPRESSION_V5", "", suppress_boxes<true>},
    {"RESIZE_BILINEAR", "height:unused width:unused align_corners:i8 half_pixel_centers:i8",
     resize_bilinear},
    {"RESIZE_NEAREST_NEIGHBOR", "align_corners:i8 half_pixel_centers:i8", resize_nearest_neighbor},
});

}  // namespace

std::span<const Operator> image_operators() { return image_table; }

}  // namespace foveal::tflite
