#include "ops/preprocess.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "ops/arithmetic.h"
#include "ops/movement.h"
#include "ops/resize.h"

namespace foveal::ops {
namespace {

int64_t channels_of(PixelFormat format) { return format == PixelFormat::grey ? 1 : 3; }

Value per_channel(Value like, const std::vector<double>& numbers) {
  return like.program().constant(Tensor::of({std::ssize(numbers)}, numbers).converted(DType::f32));
}

/// A crop rounds as torchvision's Resize and CenterCrop do, since models are evaluated with those.
Value fitted(Value image, const Shape& size, Fit fit) {
  std::array<ResizeAxis, 2> axes;
  for (const int axis : {0, 1}) {
    int64_t whole = size[axis];
    if (fit == Fit::crop) {
      whole = std::max(whole, checked_mul(image.dim(axis), size[1 - axis]) / image.dim(1 - axis));
    }
    axes[axis] = {.axis = axis,
                  .extent = size[axis],
                  .scale = 1.0 * whole / image.dim(axis),
                  .first = std::llrint((whole - size[axis]) / 2.0)};
  }
  // Rows are quicker to resample, but making more of them first could take far too much memory.
  if (size[0] > image.dim(0)) std::swap(axes[0], axes[1]);
  return resize(
      image, axes,
      {.interpolation = Interpolation::linear, .antialias = true, .exclude_outside = true});
}

Value recoloured(Value image, PixelFormat from, PixelFormat to) {
  if (from == to) return image;
  if (from == PixelFormat::grey) return broadcast(image, image.shape().with(2, 3));
  const Value flipped = flip(image, {2});
  if (to != PixelFormat::grey) return flipped;
  const Value rgb = from == PixelFormat::rgb ? image : flipped;
  const Value luma_weights = per_channel(rgb, {0.299, 0.587, 0.114});  // ITU-R BT.601
  return reduce(ScalarFn::add, rgb * luma_weights, {2});
}

}  // namespace

void PreprocessOptions::check() const {
  require(size.empty() || (size[0] > 0 && size[1] > 0), "size: expected positive extents, got {}",
          size);
  Type{DType::f32, size}.check();
  for (const auto& [name, numbers] : {std::pair{"mean", &mean}, std::pair{"std", &std}}) {
    require(numbers->size() == 1 || std::ssize(*numbers) == channels_of(to),
            "{}: expected one number, or one for each of {} channels, got {}", name,
            channels_of(to), numbers->size());
    require(std::ranges::all_of(*numbers, [](double x) { return std::isfinite(x); }),
            "{}: expected finite numbers", name);
  }
  require(std::ranges::count(std, 0) == 0, "std: expected numbers other than 0");
}

Value preprocess(Value image, const PreprocessOptions& options) {
  const int64_t channels = channels_of(options.from);
  if (channels == 1 && image.rank() == 2) image = unsqueeze(image, {2});
  require(image.rank() == 3 && image.dim(2) == channels && image.size() > 0,
          "expected an image of [height, width, {}], got {}", channels, image.type());
  Value x = cast(image, DType::f32);
  if (!options.size.empty()) x = fitted(x, options.size, options.fit);
  x = recoloured(x, options.from, options.to);
  x = unsqueeze((x - per_channel(x, options.mean)) / per_channel(x, options.std), {0});
  return options.channels_last ? x : channels_first(x);
}

}  // namespace foveal::ops
