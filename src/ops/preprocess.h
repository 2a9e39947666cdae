#pragma once

#include <algorithm>
#include <cmath>

#include "ir/primitives.h"
#include "ops/image_recipe.h"

namespace foveal::ops {

/// A filter, widened for a step. It weighs the pixels whose centres are within `reach()` of a
/// place.
struct FilterShape {
  /// Keeps a place that is whole from being rounded down to the pixel before it.
  static constexpr float nudge = 1.0F / 8192;
  /// The narrowest box of `area`, and the least sum of weights.
  static constexpr float sliver = 1.0F / 1024;

  PixelFilter filter;
  float step;

  float width() const {
    if (filter == PixelFilter::nearest || filter == PixelFilter::bilinear) return 1;
    return std::max(std::abs(step), filter == PixelFilter::area ? sliver : 1);
  }
  float reach() const {
    if (filter == PixelFilter::nearest) return 0.5F - nudge;
    if (filter == PixelFilter::area) return (width() + 1) / 2;
    return filter == PixelFilter::bicubic ? 2 * width() : width();
  }
  int64_t taps() const { return static_cast<int64_t>(std::ceil(2 * reach())); }
};

/// Makes a batch [N, height, width, channels] from one frame. The operands are N recipes, as
/// float32 [N, recipe_floats], and then each plane, as uint8 [rows, bytes of a row].
struct SampleFrame final : Composite {
  enum class Turning : uint8_t { none, all, by_recipe };
  struct Settings {
    const PixelLayout* pixels;
    PixelFilter filter;
    int channels;
    DType dtype;  ///< float32, uint8 or int8.
    ImageSize source;
    ImageSize result;
    /// The most source pixels that one of the result draws on, down and across.
    ImageSize taps;
    Turning turning;
  };

  explicit SampleFrame(const Settings& given) : given(given) {}
  std::string_view name() const override { return "preprocess"; }
  Fingerprint settings() const override;
  std::vector<Value> decompose(std::span<const Value> operands) const override;

  Settings given;
};

/// What a plan for a frame depends on, when its recipes come with each run.
struct FrameShape {
  ImageSize source;
  ImageSize result;
  int64_t taps;
};
/// For recipes that all give that result. Unless one shrinks over twice as much as the whole frame
/// would, it is the same whatever they are.
FrameShape frame_shape(const PreprocessOptions& options, ImageSize source, ImageSize result,
                       std::span<const ImageRecipe> recipes);

/// The size of the image that an array of this shape holds, with its planes one after another.
ImageSize image_size(const PixelLayout& pixels, const Shape& shape);

// These give [N, height, width, channels].

/// For one uint8 image, or several along a first axis.
Value preprocess(Value images, const PreprocessOptions& options);
Value preprocess(std::span<const Value> planes, Value recipes, const FrameShape& shape,
                 const PreprocessOptions& options);

}  // namespace foveal::ops
