#include <algorithm>
#include <array>

#include "core/limits.h"
#include "library/family.h"
#include "library/options.h"
#include "ops/color_conversion.h"
#include "ops/elementwise.h"
#include "ops/filters.h"
#include "ops/image.h"
#include "ops/movement.h"
#include "ops/resize.h"
#include "ops/warp.h"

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
                             ops::Interpolation::cubic, ops::Interpolation::area};
  constexpr std::array alignments{ops::Alignment::half_pixel, ops::Alignment::asymmetric,
                                  ops::Alignment::align_corners};
  constexpr std::array roundings{ops::NearestRounding::floor, ops::NearestRounding::ceil,
                                 ops::NearestRounding::half_up, ops::NearestRounding::half_down};
  const ops::Interpolation mode = modes[call.choice<int>("mode")];
  const int usual = mode == ops::Interpolation::nearest ? 1 : 0;
  const int coordinates = call.choice<int>("coordinates");
  const int rounding = call.choice<int>("rounding");
  const bool antialias = call.flag("antialias");
  require(!antialias || mode == ops::Interpolation::linear || mode == ops::Interpolation::cubic,
          "attribute 'antialias' is for the modes bilinear and bicubic");
  const double usual_coefficient = antialias ? -0.5 : -0.75;
  const ops::ResizeOptions options{
      .interpolation = mode,
      .alignment = alignments[coordinates == 0 ? usual : coordinates - 1],
      .rounding = coordinates == 0 && rounding == 0 ? ops::NearestRounding::opencv_floor
                                                    : roundings[rounding],
      .cubic_coefficient =
          call.has("cubic_coefficient") ? call.number("cubic_coefficient") : usual_coefficient,
      .antialias = antialias,
      .exclude_outside = antialias || call.flag("exclude_outside")};
  const Value x = call.numeric(0);
  const std::vector<ops::ResizeAxis> axes = ops::sized_axes(
      x, plane_axes(call), call.each("size", 2, 0), call.choice<ops::Aspect>("aspect"));
  if (!antialias || mode != ops::Interpolation::cubic || !is_integer(x.dtype()))
    return ops::resize(x, axes, options);
  // Pillow saturates the cubic's overshoot between the two axes, so its order of them matters.
  const auto loss = [&](int i) { return x.dim(axes[i].axis) - axes[i].extent; };
  const int first = loss(0) > 0 && (loss(0) + 1) / 2 > loss(1) ? 0 : 1;
  return ops::resize(ops::resize(x, {&axes[first], 1}, options), {&axes[1 - first], 1}, options);
}

Value interp(const Call& call) {
  Value x = call.numeric(0);
  require(!call.has("size") || (call.integer("zoom") == 1 && call.integer("shrink") == 1),
          "attribute 'size' rules out 'zoom' and 'shrink'");
  const auto cut = [&](std::string_view name) {
    require(call.integer(name) <= 0, "attribute '{}': expected at most 0, got {}", name,
            call.integer(name));
    return -call.at_least(name, -limits::tensor_bytes.most);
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

Body morphological(ScalarFn fn) {
  return [=](const Call& call) {
    const Dims size = call.each("size", 2, 1);
    const auto reach = [&, times = call.at_least("iterations", 0)](int axis) {
      const ops::Reach once = ops::Reach::around(size[axis]);
      return ops::Reach{checked_mul(once.before, times), checked_mul(once.after, times)};
    };
    return ops::morphology(fn, image_of(call, call.numeric(0)), reach(0), reach(1));
  };
}

Value box_blurred(const Call& call) {
  const Dims size = call.each("size", 2, 1);
  const Value image = image_of(call, call.numeric(0));
  return concerning("size", [&] { return ops::box_blur(image, size[0], size[1]); });
}

Value gaussian_blurred(const Call& call) {
  require(call.has("size") || call.has("sigma"), "expected attribute 'size' or 'sigma'");
  const Dims size = call.has("size") ? call.each("size", 2, 1) : Dims{0, 0};
  const std::span<const double> sigma = call.all_numbers("sigma");
  require(sigma.size() <= 2 && std::ranges::all_of(sigma, [](double one) { return one > 0; }),
          "attribute 'sigma': expected one or two positive numbers");
  const Value image = image_of(call, call.numeric(0));
  return concerning(call.has("size") ? "size" : "sigma", [&] {
    return ops::gaussian_blur(image, {size[0], sigma.empty() ? 0 : sigma.front()},
                              {size[1], sigma.empty() ? 0 : sigma.back()});
  });
}

Body warping(bool has_perspective) {
  return [=](const Call& call) {
    const Value image = image_of(call, call.numeric(0));
    const Dims size = call.has("size") ? call.each("size", 2, 0) : image.shape();
    return ops::warp(image, call.numeric(1), call.flag("inverse"),
                     {.height = size[0],
                      .width = size[1],
                      .has_perspective = has_perspective,
                      .is_nearest = call.text("mode") == "nearest",
                      .repeats_edge = call.text("border") == "edge",
                      .fill = call.number("fill")});
  };
}

constexpr std::string_view pixel_layout_names =
    "rgb bgr grey rgba bgra argb nv12 nv21 nv16 i420 yuyv ayuv";

Value color_converted(const Call& call) {
  const auto named = [&](const auto& table, std::string_view attribute) -> const auto& {
    return *std::ranges::find(table, call.text(attribute),
                              [](const auto& one) { return one.name; });
  };
  std::vector<Value> planes;
  for (int index = 0; index < call.input_count(); ++index) planes.push_back(call.numeric(index));
  require(!planes.empty(), "expected an image");
  return ops::convert_color(planes, call.has("size") ? call.each("size", 2, 1) : Dims(),
                            named(ops::pixel_layouts, "src"), named(ops::pixel_layouts, "dst"),
                            named(ops::color_standards, "standard"));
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
  if (front.dtype() == DType::u8 && share.dtype() == DType::u8)
    return ops::alpha_blend(front, plane_of(call, share), back);
  return ops::blend(front, back, plane_of(call, share), whole);
}

}  // namespace

void add_image(Family family) {
  family.add("resize(image) -> y",
             {integers("size", required), choice("mode", "bilinear nearest bicubic area"),
              choice("coordinates", "opencv half_pixel asymmetric align_corners"),
              choice("rounding", "floor ceil half_up half_down"),
              choice("aspect", "stretch inside around"), flag("antialias"),
              number("cubic_coefficient", unset), flag("exclude_outside"), image_layout},
             "Resamples to (height, width), or to fit inside or around that. OpenCV's coordinates "
             "are asymmetric for nearest, and else half-pixel. With antialias the filters are "
             "Pillow's, whose cubic coefficient is -0.5 and not -0.75.",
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
  const Declarations element{integers("size", "3"), integer("iterations", "1")};
  family.add("erode(image) -> y", element,
             "The smallest in the rectangle around each pixel, channel by channel.",
             morphological(ScalarFn::min));
  family.add("dilate(image) -> y", element, "As erode, for the largest.",
             morphological(ScalarFn::max));
  family.add("box_blur(image) -> y", {integers("size", "3")},
             "The mean of the rectangle around each pixel; the image is mirrored at its edges.",
             box_blurred);
  family.add("gaussian_blur(image) -> y", {integers("size", unset), numbers("sigma", unset)},
             "As box_blur, with Gaussian weights. The odd size and sigma follow from each other if "
             "one is left out.",
             gaussian_blurred);
  const Declarations warp{integers("size", unset), choice("mode", "bilinear nearest"),
                          choice("border", "constant edge"), number("fill", "0"), flag("inverse")};
  family.add("warp_affine(image, matrix) -> y", warp,
             "Moves each pixel (x, y, 1) by the 2 x 3 matrix, or by its inverse, into an image of "
             "the size, or else of its own.",
             warping(false));
  family.add("warp_perspective(image, matrix) -> y", warp, "As warp_affine, with a 3 x 3 matrix.",
             warping(true));
  family.add("cvt_color(planes...) -> y",
             {choice("src", pixel_layout_names), choice("dst", pixel_layout_names),
              choice("standard", "bt601 bt601_full bt709 bt709_full"), integers("size", unset)},
             "Converts an image, given as one array or as its planes, to another pixel format. The "
             "size is for an array whose shape does not tell it.",
             color_converted);
  family.add("threshold(image) -> y",
             {number("thresh", "0"), number("max_value", "255"), flag("inverse")},
             "max_value above thresh and 0 elsewhere, or the inverse.", thresholded);
  family.add("premultiply_alpha(image, alpha) -> y", {}, "image * alpha / 255, for uint8.",
             [](const Call& call) {
               return ops::alpha_blend(call.typed(0, DType::u8),
                                       plane_of(call, call.typed(1, DType::u8)), {});
             });
  family.add("alpha_blend(image, alpha, frame) -> y", {},
             "Lays the image over the frame; the uint8 alpha is 255 where it is opaque.",
             [](const Call& call) { return blended(call, call.typed(1, DType::u8), 255); });
  family.add("replace_background(image, mask, background) -> y", {},
             "image * mask + background * (1 - mask), with a float for each pixel in the mask.",
             [](const Call& call) { return blended(call, call.floats(1), 1); });
}

}  // namespace foveal::library
