#include <array>

#include "library/family.h"
#include "library/options.h"
#include "ops/checks.h"
#include "ops/elementwise.h"
#include "ops/image.h"
#include "ops/movement.h"
#include "ops/resize.h"

namespace foveal::library {
namespace {

Value image_of(const Call& call, Value image) {
  require(image.rank() == 2 || image.rank() == 3,
          "input '{}': expected [H, W] or [H, W, C], got {}", call.input_name(0), image.shape());
  return image;
}

/// The axes of the height and the width.
Dims plane_axes(const Call& call) {
  const int rank = call.input(0).rank();
  require(rank >= 2, "input '{}': expected at least 2 axes, got {}", call.input_name(0),
          call.input(0).shape());
  const int first = rank - (call.text("layout") == "nhwc" && rank > 2 ? 3 : 2);
  return {first, first + 1};
}

Value resized(const Call& call) {
  constexpr std::array modes{ops::Interpolation::linear, ops::Interpolation::nearest,
                             ops::Interpolation::cubic};
  constexpr std::array alignments{ops::Alignment::half_pixel, ops::Alignment::asymmetric,
                                  ops::Alignment::align_corners};
  constexpr std::array roundings{ops::NearestRounding::floor, ops::NearestRounding::ceil,
                                 ops::NearestRounding::half_up, ops::NearestRounding::half_down};
  const ops::Interpolation mode = modes[call.choice<int>("mode")];
  const int usual = mode == ops::Interpolation::nearest ? 1 : 0;
  const int coordinates = call.choice<int>("coordinates");
  const Value x = call.numeric(0);
  return ops::resize(x,
                     ops::sized_axes(x, plane_axes(call), call.each("size", 2, 0),
                                     call.choice<ops::Aspect>("aspect")),
                     {.interpolation = mode,
                      .alignment = alignments[coordinates == 0 ? usual : coordinates - 1],
                      .rounding = roundings[call.choice<int>("rounding")],
                      .cubic_coefficient = call.number("cubic_coefficient"),
                      .exclude_outside = call.flag("exclude_outside")});
}

Value interp(const Call& call) {
  Value x = call.numeric(0);
  require(!call.has("size") || (call.integer("zoom") == 1 && call.integer("shrink") == 1),
          "attribute 'size' rules out 'zoom' and 'shrink'");
  const auto cut = [&](std::string_view name) {
    require(call.integer(name) <= 0, "attribute '{}': expected at most 0, got {}", name,
            call.integer(name));
    return -call.at_least(name, -limits::tensor_bytes);
  };
  std::vector<ops::ResizeAxis> axes;
  for (const int64_t axis : plane_axes(call)) {
    const int64_t extent = x.dim(axis) - cut("pad_begin") - cut("pad_end");
    require(extent > 0, "attributes 'pad_begin' and 'pad_end' leave nothing of an extent of {}",
            x.dim(axis));
    x = slice(x, axis, cut("pad_begin"), cut("pad_begin") + extent);
    const int64_t scaled =
        checked_mul((extent - 1) / call.at_least("shrink", 1), call.at_least("zoom", 1));
    axes.push_back({axis, call.has("size") ? call.each("size", 2, 0)[std::ssize(axes)]
                                           : checked_add(scaled, 1)});
  }
  return ops::resize(x, axes, {ops::Interpolation::linear, ops::Alignment::align_corners});
}

Value crop_and_resize(const Call& call) {
  const Dims size = call.each("size", 2, 1);
  return ops::crop_and_resize(
      call.numeric(0), call.floats(1), call.integers(2),
      {size[0], size[1], call.text("mode") == "nearest", call.number("extrapolation_value")});
}

Value patches(const Call& call) {
  const Value x = call.ranked(call.numeric(0), 0, 4);
  return ops::image_patches(x, window_of(call, x.shape().slice(1, 3), call.each("size", 2, 1)));
}

Value rotated(const Call& call) {
  const int64_t degrees = call.integer("degrees");
  require(degrees % 90 == 0, "attribute 'degrees': expected a multiple of 90, got {}", degrees);
  return ops::rotate(image_of(call, call.input(0)), static_cast<int>((degrees / 90 % 4 + 4) % 4));
}

Value eroded(const Call& call) {
  const int64_t size = call.at_least("size", 1);
  const int64_t times = call.at_least("iterations", 0);
  return ops::morphology(ScalarFn::min, image_of(call, call.numeric(0)),
                         checked_mul(size / 2, times), checked_mul((size - 1) / 2, times));
}

Value thresholded(const Call& call) {
  const Value x = call.numeric(0);
  const Value high = ops::from_floats(
      ops::full(call.program(), {DType::f64, {}}, call.number("max_value")), x.dtype());
  const Value is_above = ops::exceeds(x, call.number("thresh"));
  return call.flag("inverse") ? ops::where(is_above, 0, high) : ops::where(is_above, high, 0);
}

/// Input 1, which has a value for each pixel of input 0, shaped to broadcast over its channels.
Value plane_of(const Call& call, Value plane) {
  const Value image = image_of(call, call.input(0));
  const Shape size = image.shape().slice(0, 2);
  require(plane.shape() == size || plane.shape() == size + Shape{1},
          "input '{}': expected shape {}, got {}", call.input_name(1), size, plane.shape());
  return reshape(plane, size + Dims::filled(image.rank() - 2, 1));
}

Value blended(const Call& call, Value share, double whole) {
  const Value front = call.numeric(0);
  const Value back = call.typed(2, front.dtype());
  require(
      back.rank() <= front.rank() && broadcast_shapes(front.shape(), back.shape()) == front.shape(),
      "input '{}': {} does not broadcast to {}", call.input_name(2), back.shape(), front.shape());
  return ops::blend(front, back, plane_of(call, share), whole);
}

}  // namespace

void add_image(Family family) {
  family.add("resize(image) -> y",
             {integers("size", required), choice("mode", "bilinear nearest bicubic"),
              choice("coordinates", "opencv half_pixel asymmetric align_corners"),
              choice("rounding", "floor ceil half_up half_down"),
              choice("aspect", "stretch inside around"), number("cubic_coefficient", "-0.75"),
              flag("exclude_outside"), image_layout},
             "Resamples to (height, width), or to fit inside or around that. OpenCV's coordinates "
             "are asymmetric for nearest, and else half-pixel.",
             resized);
  family.add("interp(x) -> y",
             {integers("size", unset), integer("zoom", "1"), integer("shrink", "1"),
              integer("pad_begin", "0"), integer("pad_end", "0"), layout},
             "Crops by the negative pads to an extent E, and resamples bilinearly with aligned "
             "corners to the size, or to (E - 1) / shrink * zoom + 1.",
             interp);
  family.add("crop_and_resize(images, boxes, indices) -> y",
             {integers("size", required), choice("mode", "bilinear nearest"),
              number("extrapolation_value", "0")},
             "Samples each box (y1, x1, y2, x2), given in fractions of the image of [N, H, W, C] "
             "that its index names, to float32.",
             crop_and_resize);
  family.add(
      "extract_image_patches(images) -> y",
      Declarations{integers("size", required), integers("stride", "1"), integers("dilation", "1")} +
          padding(),
      "Each window of [N, H, W, C] as channels, by row, column and channel.", patches);
  family.add("rotate(image) -> y", {integer("degrees", required)},
             "Turns an image clockwise by a multiple of 90 degrees.", rotated);
  family.add("erode(image) -> y", {integer("size", "3"), integer("iterations", "1")},
             "The smallest in the square around each pixel, channel by channel.", eroded);
  family.add("threshold(image) -> y",
             {number("thresh", "0"), number("max_value", "255"), flag("inverse")},
             "max_value above thresh and 0 elsewhere, or the inverse.", thresholded);
  family.add("premultiply_alpha(image, alpha) -> y", {}, "image * alpha / 255, for uint8.",
             [](const Call& call) {
               return ops::premultiply_alpha(call.typed(0, DType::u8),
                                             plane_of(call, call.typed(1, DType::u8)));
             });
  family.add("alpha_blend(image, alpha, frame) -> y", {},
             "Lays the image over the frame; the uint8 alpha is 255 where it is opaque.",
             [](const Call& call) { return blended(call, call.typed(1, DType::u8), 255); });
  family.add("replace_background(image, mask, background) -> y", {},
             "image * mask + background * (1 - mask), with a float for each pixel in the mask.",
             [](const Call& call) { return blended(call, call.floats(1), 1); });
}

}  // namespace foveal::library
