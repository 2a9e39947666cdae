#include "ops/resize.h"

#include <algorithm>
#include <cmath>

#include "core/limits.h"
#include "ops/composites.h"
#include "ops/elementwise.h"

namespace foveal::ops {
namespace {

/// How one axis is sampled.
class Sampling {
 public:
  Sampling(int64_t input_extent, const ResizeAxis& axis, const ResizeOptions& options)
      : from_(static_cast<double>(input_extent)),
        to_(static_cast<double>(axis.extent)),
        scale_(axis.scale.value_or(to_ / from_)),
        axis_(axis),
        options_(options) {}

  bool is_identity() const { return from_ == to_ && scale_ == 1 && axis_.first == 0 && !crops(); }
  bool crops() const {
    return options_.alignment == Alignment::tf_crop_and_resize &&
           (axis_.begin != 0 || axis_.end != 1);
  }

  Tensor nearest_indices() const {
    Tensor indices({DType::i64, {axis_.extent}});
    for (int64_t i = 0; int64_t& index : indices.elements<int64_t>()) {
      if (options_.rounding == NearestRounding::opencv_floor) {
        index = clamped(opencv_source(i++));
        continue;
      }
      // A float32 scale such as 0.6 stands for a ratio that it misses by more than a double's
      // error.
      index = clamped(rounded(static_cast<float>(source(i++))));
    }
    return indices;
  }

  /// Indices and weights, as `resample` takes them.
  std::pair<Tensor, Tensor> taps() const {
    const double density = options_.antialias ? std::min(scale_, 1.0) : 1;
    const double reach = (options_.interpolation == Interpolation::cubic ? 2 : 1) / density;
    const auto count = static_cast<int64_t>(std::min(std::ceil(2 * reach), 0x1p62));
    const Tensor indices({DType::i64, {axis_.extent, count}});
    const Tensor weights({DType::f64, indices.shape()});
    int64_t* index = indices.elements<int64_t>().data();
    for (int64_t i = 0; i < axis_.extent; ++i) {
      const std::span<double> row = weights.elements<double>().subspan(i * count, count);
      const double centre = source(i);
      double total = 0;
      for (double at = std::floor(centre - reach) + 1; double& weight : row) {
        const bool is_excluded = options_.exclude_outside && (at < 0 || at >= from_);
        weight = is_excluded ? 0 : filter(std::abs(at - centre) * density);
        total += weight;
        *index++ = clamped(at++);
      }
      if ((!options_.antialias && !options_.exclude_outside) || total == 0) continue;
      for (double& weight : row) weight /= total;
    }
    return {indices, weights};
  }

  /// As in OpenCV, if any axis grows then a pixel covers no more than two on every axis.
  std::pair<Tensor, Tensor> areas(bool any_grows) const {
    const double width = any_grows ? 1 : unscaled(1);
    const auto count =
        static_cast<int64_t>(std::ceil(width)) + (width == std::floor(width) && width > 1 ? 0 : 1);
    const Tensor indices({DType::i64, {axis_.extent, count}});
    const Tensor weights({DType::f64, indices.shape()});
    int64_t* index = indices.elements<int64_t>().data();
    double* weight = weights.elements<double>().data();
    for (int64_t i = 0; i < axis_.extent; ++i) {
      const double begin = any_grows ? opencv_source(i) : unscaled(static_cast<double>(i));
      const double first = std::floor(begin);
      for (int64_t tap = 0; tap < count; ++tap) {
        const double at = first + static_cast<double>(tap);
        *index++ = clamped(at);
        *weight++ = std::max(std::min(at + 1, begin + width) - std::max(at, begin), 0.0) / width;
      }
      if (!any_grows) continue;
      weight[-1] = std::fmod(std::max(static_cast<double>(i + 1) - (first + 1) * scale_, 0.0), 1);
      weight[-2] = 1 - weight[-1];
    }
    return {indices, weights};
  }

  Tensor outside() const {
    Tensor flags({DType::boolean, {axis_.extent}});
    for (int64_t i = 0; bool& flag : flags.elements<bool>()) {
      const auto at = static_cast<float>(source(i++));
      flag = at < 0 || at > from_ - 1;
    }
    return flags;
  }

 private:
  double unscaled(double at) const { return axis_.scale ? at / scale_ : at * from_ / to_; }

  double opencv_source(int64_t index) const { return static_cast<double>(index) * (1 / scale_); }

  double source(int64_t index) const {
    const auto at = static_cast<double>(axis_.first + index);
    switch (options_.alignment) {
      case Alignment::half_pixel_symmetric:
        return (from_ - unscaled(to_)) / 2 + unscaled(at + 0.5) - 0.5;
      case Alignment::pytorch_half_pixel: return to_ == 1 ? 0 : unscaled(at + 0.5) - 0.5;
      case Alignment::align_corners: return to_ == 1 ? 0 : at * (from_ - 1) / (to_ - 1);
      case Alignment::asymmetric: return unscaled(at);
      case Alignment::tf_half_pixel_for_nn: return unscaled(at + 0.5);
      case Alignment::tf_crop_and_resize:
        return std::lerp(axis_.begin, axis_.end, to_ == 1 ? 0.5 : at / (to_ - 1)) * (from_ - 1);
      default: return unscaled(at + 0.5) - 0.5;
    }
  }

  double rounded(double at) const {
    switch (options_.rounding) {
      case NearestRounding::half_down: return std::ceil(at - 0.5);
      case NearestRounding::half_up: return std::floor(at + 0.5);
      case NearestRounding::floor: return std::floor(at);
      case NearestRounding::ceil: return std::ceil(at);
      default: return scale_ < 1 ? std::ceil(at) : std::floor(at);
    }
  }

  int64_t clamped(double at) const {
    return at > 0 ? static_cast<int64_t>(std::min(at, from_ - 1)) : 0;
  }

  /// The triangle, or Keys' cubic.
  double filter(double distance) const {
    if (options_.interpolation == Interpolation::linear) return std::max(1 - distance, 0.0);
    const double a = options_.cubic_coefficient;
    if (distance <= 1) return ((a + 2) * distance - (a + 3)) * distance * distance + 1;
    return distance < 2 ? a * (distance - 1) * (distance - 2) * (distance - 2) : 0;
  }

  double from_, to_, scale_;
  ResizeAxis axis_;
  ResizeOptions options_;
};

}  // namespace

int64_t resized_extent(double length) {
  require(length >= 0 && length <= limits::tensor_bytes.most, "cannot resize an axis to {}",
          length);
  return static_cast<int64_t>(length);
}

std::vector<ResizeAxis> sized_axes(Value x, const Dims& axes, const Shape& sizes, Aspect aspect) {
  const auto extent = [&](int64_t axis) { return static_cast<double>(x.dim(axis)); };
  std::vector<ResizeAxis> resized;
  std::vector<double> ratios;
  for (int i = 0; i < axes.size(); ++i) {
    resized.push_back({axes[i], sizes[i]});
    ratios.push_back(static_cast<double>(sizes[i]) / extent(axes[i]));
  }
  if (aspect == Aspect::stretch) return resized;
  const double scale =
      aspect == Aspect::inside ? std::ranges::min(ratios) : std::ranges::max(ratios);
  for (ResizeAxis& along : resized) {
    along = {along.axis, resized_extent(std::round(scale * extent(along.axis))), scale};
  }
  return resized;
}

Value resize(Value x, std::span<const ResizeAxis> axes, const ResizeOptions& options) {
  Program& program = x.program();
  Type result = x.type();
  for (const ResizeAxis& along : axes)
    result.shape[checked_axis(along.axis, x.rank())] = along.extent;
  result.check();
  if (result.size() == 0) return program.constant(Tensor(result));
  require(x.size() > 0, "cannot resize the empty {} to {}", x.shape(), result.shape);

  const bool interpolates = options.interpolation != Interpolation::nearest;
  Value y = x;
  if (interpolates) y = to_floats(x);
  const bool any_grows = std::ranges::any_of(
      axes, [&](const ResizeAxis& along) { return along.extent > x.dim(along.axis); });
  Value outside;
  for (const ResizeAxis& along : axes) {
    const int axis = checked_axis(along.axis, x.rank());
    const Sampling sampling(x.dim(axis), along, options);
    if (sampling.is_identity()) continue;
    if (interpolates) {
      const auto [indices, weights] = options.interpolation == Interpolation::area
                                          ? sampling.areas(any_grows)
                                          : sampling.taps();
      y = resample(y, axis, indices, weights);
    } else {
      y = gather(y, program.constant(sampling.nearest_indices()), axis);
    }
    if (!sampling.crops()) continue;
    const Shape shape = Dims::filled(x.rank(), 1).with(axis, along.extent);
    const Value flags = program.constant(sampling.outside().reshaped(shape));
    outside = outside ? outside | flags : flags;
  }
  if (outside) y = where(outside, options.fill, y);
  return interpolates ? from_floats(y, x.dtype()) : y;
}

}  // namespace foveal::ops
