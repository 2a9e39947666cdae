#pragma once

#include <array>
#include <string>
#include <vector>

#include "core/dtype.h"
#include "ops/color.h"

namespace foveal::ops {

enum class Fit : uint8_t { stretch, crop, letterbox };
enum class Anchor : uint8_t { centre, centre_floor, corner };
enum class PixelFilter : uint8_t { nearest, bilinear, area, antialias, bicubic };
enum class PaddingKind : uint8_t { constant, edge, mirror };

/// Height, then width.
using ImageSize = std::array<int64_t, 2>;

/// The settings as they are given and stored; docs/preprocessing.md explains each. One that is
/// empty is not set.
struct PreprocessOptions {
  using Numbers = std::vector<double>;

  std::string input, format, color, fit, anchor, interpolation, border, to, layout, dtype;
  Numbers swap_channels, matrix, input_bias, output_bias, crop, rotate, flip, size, resize_to, pad,
      fill, mean, std, scale, zero_point;

  /// Calls `visit(name, field...)` for each setting, with that field of each of `options`.
  template <class Visit, class... Options>
  static void for_each_field(const Visit& visit, Options&... options) {
    visit("input", options.input...);
    visit("format", options.format...);
    visit("swap_channels", options.swap_channels...);
    visit("color", options.color...);
    visit("matrix", options.matrix...);
    visit("input_bias", options.input_bias...);
    visit("output_bias", options.output_bias...);
    visit("crop", options.crop...);
    visit("rotate", options.rotate...);
    visit("flip", options.flip...);
    visit("size", options.size...);
    visit("fit", options.fit...);
    visit("resize_to", options.resize_to...);
    visit("anchor", options.anchor...);
    visit("interpolation", options.interpolation...);
    visit("pad", options.pad...);
    visit("border", options.border...);
    visit("fill", options.fill...);
    visit("to", options.to...);
    visit("mean", options.mean...);
    visit("std", options.std...);
    visit("layout", options.layout...);
    visit("dtype", options.dtype...);
    visit("scale", options.scale...);
    visit("zero_point", options.zero_point...);
  }

  /// With the settings of `changes` in place of its own.
  PreprocessOptions with(const PreprocessOptions& changes) const;
  /// The same for one image of a run, which may not change what plans depend on.
  PreprocessOptions for_image(const PreprocessOptions& changes) const;
  /// Throws for options that suit no image.
  void check() const;

  // What the texts stand for, defaults included.
  const PixelLayout& pixels() const;
  const ColorStandard& standard() const;
  Fit fit_kind() const;
  Anchor anchor_kind() const;
  PixelFilter filter() const;
  PaddingKind padding_kind() const;
  int channels() const;
  bool has_channels_last() const;
  bool has_batch_axis() const;
  DType result_dtype() const;
};

/// For messages: "1, 2.5".
std::string listed_numbers(const std::vector<double>& numbers);

/// Element `index` of a setting in which one number may stand for all.
inline double setting_at(const std::vector<double>& numbers, size_t index, double fallback = 0) {
  return numbers.empty() ? fallback : numbers[numbers.size() == 1 ? 0 : index];
}

}  // namespace foveal::ops
