#include "ops/preprocess_options.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <functional>

#include "ops/image_recipe.h"

namespace foveal::ops {
namespace {

/// The place of `text` among the names of `choices`.
template <class Choices = std::initializer_list<std::string_view>, class Name = std::identity>
size_t chosen_setting(const char* setting, std::string_view text, std::string_view fallback,
                      const Choices& choices, Name name_of = {}) {
  const auto found = std::ranges::find(choices, text.empty() ? fallback : text, name_of);
  if (found != choices.end()) return found - choices.begin();
  std::string names;
  for (const auto& choice : choices) names += fmt::format(", '{}'", std::invoke(name_of, choice));
  fail("{}: expected one of {}, got '{}'", setting, names.substr(2), text);
}

void check_setting_count(const char* setting, const std::vector<double>& numbers,
                         std::initializer_list<size_t> counts, const char* expected) {
  require(numbers.empty() || std::ranges::count(counts, numbers.size()) > 0,
          "{}: expected {}, got {} numbers", setting, expected, numbers.size());
}

void check_whole_setting(const char* setting, const std::vector<double>& numbers, double least,
                         double most = longest_image_side) {
  for (const double number : numbers) {
    require(number == std::floor(number) && number >= least && number <= most,
            "{}: expected whole numbers from {} to {}, got {}", setting, least, most, number);
  }
}

void check_geometry_settings(const PreprocessOptions& options) {
  for (const auto& [name, size] :
       {std::pair{"size", &options.size}, std::pair{"resize_to", &options.resize_to}}) {
    check_setting_count(name, *size, {1, 2}, "(height, width)");
    check_whole_setting(name, *size, 1);
  }
  check_setting_count("pad", options.pad, {1, 4}, "(top, bottom, left, right)");
  check_whole_setting("pad", options.pad, 0);
  for (size_t axis = 0; axis < 2 && !options.size.empty(); ++axis) {
    require(setting_at(options.pad, 2 * axis) + setting_at(options.pad, 2 * axis + 1) <
                setting_at(options.size, axis),
            "pad: ({}) leaves nothing of the size ({})", listed_numbers(options.pad),
            listed_numbers(options.size));
  }
  const std::vector<double>& box = options.crop;
  check_setting_count("crop", box, {4}, "(left, top, right, bottom)");
  for (size_t low = 0; low < box.size() / 2; ++low) {
    const double side = box[low + 2] - box[low];
    require(side >= 1.0 / 1024 && side <= longest_image_side,
            "crop: expected (left, top, right, bottom) around 1 to {} pixels a side, got ({})",
            longest_image_side, listed_numbers(box));
  }
  require(std::fmod(setting_at(options.rotate, 0), 90) == 0,
          "rotate: expected a multiple of 90 degrees, got {}", setting_at(options.rotate, 0));
}

void check_colour_settings(const PreprocessOptions& options) {
  check_setting_count("matrix", options.matrix, {9}, "3 rows of 3");
  check_setting_count("input_bias", options.input_bias, {1, 3}, "one for each component");
  check_setting_count("output_bias", options.output_bias, {1, 3}, "one for each component");
  require(!options.matrix.empty() || (options.input_bias.empty() && options.output_bias.empty()),
          "input_bias and output_bias need a matrix");
  require(options.color.empty() || options.matrix.empty(), "give color or matrix, not both");
  require(options.color.empty() || options.pixels().is_yuv, "color: '{}' is for YUV, not for {}",
          options.color, options.pixels().name);
  for (const auto& [name, numbers] :
       {std::pair{"mean", &options.mean}, std::pair{"std", &options.std},
        std::pair{"fill", &options.fill}}) {
    require(numbers->size() <= 1 || std::ssize(*numbers) == options.channels(),
            "{}: expected one number, or one for each of {} channels, got {}", name,
            options.channels(), numbers->size());
  }
  require(std::ranges::count(options.std, 0) == 0, "std: expected numbers other than 0");
  require(setting_at(options.scale, 0, 1) > 0, "scale: expected a positive number");
}

}  // namespace

std::string listed_numbers(const std::vector<double>& numbers) {
  return fmt::format("{}", fmt::join(numbers, ", "));
}

PreprocessOptions PreprocessOptions::with(const PreprocessOptions& changes) const {
  PreprocessOptions result = *this;
  // These are two ways to say one thing.
  if (!changes.matrix.empty()) result.color.clear();
  if (!changes.color.empty()) result.matrix = result.input_bias = result.output_bias = {};
  for_each_field(
      [](const char*, auto& field, const auto& change) {
        if (!change.empty()) field = change;
      },
      result, changes);
  return result;
}

PreprocessOptions PreprocessOptions::for_image(const PreprocessOptions& changes) const {
  for_each_field(
      [](std::string_view name, const auto& field, const auto& change) {
        for (const char* fixed : {"input", "format", "size", "interpolation", "layout", "dtype"}) {
          require(name != fixed || change.empty() || change == field,
                  "{} cannot change from image to image", name);
        }
      },
      *this, changes);
  PreprocessOptions result = with(changes);
  result.check();
  require(result.channels() == channels(), "to: the number of channels cannot change");
  return result;
}

void PreprocessOptions::check() const {
  for_each_field(
      []<class Field>(const char* name, const Field& field) {
        if constexpr (std::is_same_v<Field, Numbers>) {
          require(std::ranges::all_of(field, [](double x) { return std::isfinite(x); }),
                  "{}: expected finite numbers", name);
        }
      },
      *this);
  for (const auto& [name, numbers] :
       {std::pair{"swap_channels", &swap_channels}, std::pair{"rotate", &rotate},
        std::pair{"flip", &flip}, std::pair{"scale", &scale},
        std::pair{"zero_point", &zero_point}}) {
    check_setting_count(name, *numbers, {1}, "one number");
  }
  // Reading a choice checks it.
  pixels(), standard(), fit_kind(), anchor_kind(), filter(), padding_kind();
  channels(), has_channels_last(), result_dtype();
  check_geometry_settings(*this);
  check_colour_settings(*this);
}

const PixelLayout& PreprocessOptions::pixels() const {
  return pixel_layouts[chosen_setting("format", format, "rgb", pixel_layouts, &PixelLayout::name)];
}

const ColorStandard& PreprocessOptions::standard() const {
  return color_standards[chosen_setting("color", color, "bt601", color_standards,
                                        &ColorStandard::name)];
}

Fit PreprocessOptions::fit_kind() const {
  return static_cast<Fit>(chosen_setting("fit", fit, "stretch", {"stretch", "crop", "letterbox"}));
}

Anchor PreprocessOptions::anchor_kind() const {
  return static_cast<Anchor>(
      chosen_setting("anchor", anchor, "centre", {"centre", "centre_floor", "corner"}));
}

PixelFilter PreprocessOptions::filter() const {
  // Detectors and video pipelines are trained with OpenCV, and classifiers with Pillow.
  const bool follows_opencv = pixels().is_yuv || fit_kind() == Fit::letterbox;
  return static_cast<PixelFilter>(
      chosen_setting("interpolation", interpolation, follows_opencv ? "bilinear" : "antialias",
                     {"nearest", "bilinear", "area", "antialias", "bicubic"}));
}

PaddingKind PreprocessOptions::padding_kind() const {
  return static_cast<PaddingKind>(
      chosen_setting("border", border, "constant", {"constant", "edge", "mirror"}));
}

int PreprocessOptions::channels() const {
  const size_t index =
      chosen_setting("to", to, format == "grey" ? "grey" : "rgb", {"grey", "rgb", "bgr"});
  return index == 0 ? 1 : 3;
}

bool PreprocessOptions::has_channels_last() const {
  return chosen_setting("layout", layout, "nchw", {"nchw", "nhwc", "chw", "hwc"}) % 2 == 1;
}

bool PreprocessOptions::has_batch_axis() const { return layout.empty() || layout.front() == 'n'; }

DType PreprocessOptions::result_dtype() const {
  const std::optional<DType> known = dtype_from_name(dtype.empty() ? "float32" : dtype);
  require(known && (is_float(*known) || is_integer(*known)),
          "dtype: expected a type of numbers, such as 'float32' or 'int8', got '{}'", dtype);
  return *known;
}

}  // namespace foveal::ops
