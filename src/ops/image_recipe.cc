#include "ops/image_recipe.h"

#include <algorithm>
#include <cmath>

namespace foveal::ops {
namespace {

/// What one axis of the result shows of the source.
struct SourceSpan {
  double start;
  double length;
  double extent;  ///< Of the source.
  bool is_reversed;
};

int clockwise_turns(const PreprocessOptions& options) {
  return (static_cast<int>(std::fmod(setting_at(options.rotate, 0) / 90, 4)) + 4) % 4;
}

/// For the result's rows, then its columns.
std::array<SourceSpan, 2> source_spans(const PreprocessOptions& options, ImageSize source) {
  require(std::ranges::min(source) > 0 && std::ranges::max(source) <= longest_image_side,
          "expected an image of 1 to {} pixels a side, got one {} wide and {} high",
          longest_image_side, source[1], source[0]);
  const int turns = clockwise_turns(options);
  std::array<SourceSpan, 2> spans{};
  for (const int axis : {0, 1}) {
    const auto extent = static_cast<double>(source[axis]);
    const double start = setting_at(options.crop, 1 - axis, 0);
    const double end = setting_at(options.crop, 3 - axis, extent);
    require(start < extent && end > 0, "crop: ({}) lies outside an image {} wide and {} high",
            listed_numbers(options.crop), source[1], source[0]);
    spans[(axis + turns) % 2] = {start, end - start, extent, turns == 2 || turns == 1 + 2 * axis};
  }
  if (setting_at(options.flip, 0) != 0) spans[1].is_reversed = !spans[1].is_reversed;
  return spans;
}

double margins_on(const PreprocessOptions& options, size_t axis) {
  return setting_at(options.pad, 2 * axis) + setting_at(options.pad, 2 * axis + 1);
}

/// How many pixels the whole span becomes. A crop rounds as torchvision does, and a letterbox as
/// YOLO's does.
double fitted_length(Fit fit, double length, double room, double other_length, double other_room) {
  const double in_proportion = length * other_room / other_length;
  if (fit == Fit::crop) return std::max(room, std::floor(in_proportion));
  return fit == Fit::letterbox ? std::clamp(std::nearbyint(in_proportion), 1.0, room) : room;
}

double anchored_offset(Anchor anchor, double spare) {
  if (anchor == Anchor::corner) return 0;
  return anchor == Anchor::centre && spare < 0 ? std::nearbyint(spare / 2) : std::trunc(spare / 2);
}

/// The span becomes `length` pixels from `start` on, of which those from `first` to `end` are kept.
ImageRecipe::Axis recipe_axis(const SourceSpan& span, double start, double length, double first,
                              double end) {
  const double step = (span.is_reversed ? -span.length : span.length) / length;
  const double edge = span.is_reversed ? span.start + span.length : span.start;
  const double low = std::max(span.start, 0.0);
  const double high = std::min(span.start + span.length, span.extent);
  // A crop may reach past the image, where there is padding too.
  const auto index_at = [&](double place) { return std::round(start + (place - edge) / step); };
  first = std::clamp(index_at(span.is_reversed ? high : low), first, end);
  end = std::clamp(index_at(span.is_reversed ? low : high), first, end);
  return {.first = static_cast<float>(first),
          .end = static_cast<float>(end),
          .origin = static_cast<float>(edge + step * (first - start)),
          .step = static_cast<float>(step),
          .low = static_cast<float>(std::floor(low)),
          .high = static_cast<float>(std::ceil(high))};
}

void choose_geometry(const PreprocessOptions& options, ImageSize source, ImageRecipe& recipe) {
  const std::array<SourceSpan, 2> spans = source_spans(options, source);
  const ImageSize size = result_size(options, source);
  const bool is_turned = clockwise_turns(options) % 2 == 1;
  const auto inner = [&](size_t axis) {
    return static_cast<double>(size[axis]) - margins_on(options, axis);
  };
  const auto room = [&](size_t axis) { return setting_at(options.resize_to, axis, inner(axis)); };
  for (const size_t axis : {0, 1}) {
    const double length = fitted_length(options.fit_kind(), spans[axis].length, room(axis),
                                        spans[1 - axis].length, room(1 - axis));
    const double first = setting_at(options.pad, 2 * axis);
    ((axis == 0) != is_turned ? recipe.down : recipe.across) = recipe_axis(
        spans[axis], first + anchored_offset(options.anchor_kind(), inner(axis) - length), length,
        first, first + inner(axis));
  }
  const bool is_blank =
      recipe.down.first == recipe.down.end || recipe.across.first == recipe.across.end;
  recipe.is_turned = is_turned ? 1 : 0;
  recipe.padding = static_cast<float>(is_blank ? PaddingKind::constant : options.padding_kind());
}

void choose_color(const PreprocessOptions& options, ImageRecipe& recipe) {
  const bool is_yuv = options.pixels().is_yuv;
  ColorMatrix color{{{1, 0, 0, 0}, {0, 1, 0, 0}, {0, 0, 1, 0}}};
  if (!options.matrix.empty()) {
    for (size_t i = 0; i < 3; ++i) {
      color[i][3] = setting_at(options.output_bias, i);
      for (size_t j = 0; j < 3; ++j) {
        color[i][j] = options.matrix[3 * i + j];
        color[i][3] -= color[i][j] * setting_at(options.input_bias, j);
      }
    }
  } else if (is_yuv) {
    color = options.standard().to_rgb();
    recipe.black = static_cast<float>(options.standard().black());
  }
  for (size_t i = 0; i < 3; ++i) {
    if (setting_at(options.swap_channels, 0) != 0) std::swap(color[i][is_yuv ? 1 : 0], color[i][2]);
    std::ranges::copy(color[i], recipe.color[i].begin());
  }
}

void choose_mix(const PreprocessOptions& options, ImageRecipe& recipe) {
  for (int channel = 0; channel < options.channels(); ++channel) {
    const double gain = 1 / (setting_at(options.std, channel, 1) * setting_at(options.scale, 0, 1));
    const double shift =
        setting_at(options.zero_point, 0) - setting_at(options.mean, channel) * gain;
    std::array<double, 3> shares = bt601_luma;
    if (options.channels() > 1) {
      shares = {};
      shares[options.to == "bgr" ? 2 - channel : channel] = 1;
    } else if (options.format == "grey" && options.matrix.empty()) {
      shares = {1, 0, 0};
    }
    for (size_t j = 0; j < 3; ++j) recipe.mix[channel][j] = static_cast<float>(shares[j] * gain);
    recipe.mix[channel][3] = static_cast<float>(shift);
    recipe.fill[channel] = static_cast<float>(setting_at(options.fill, channel) * gain + shift);
  }
}

}  // namespace

std::array<double, 2> ImageRecipe::to_source(double x, double y) const {
  if (is_turned != 0) std::swap(x, y);
  return {across.origin + across.step * (x - across.first),
          down.origin + down.step * (y - down.first)};
}

ImageSize result_size(const PreprocessOptions& options, ImageSize source) {
  const std::array<SourceSpan, 2> spans = source_spans(options, source);
  const auto extent = [&](size_t axis) {
    const double unscaled = std::max(std::round(spans[axis].length), 1.0);
    return static_cast<int64_t>(
        setting_at(options.size, axis, unscaled + margins_on(options, axis)));
  };
  return {extent(0), extent(1)};
}

ImageRecipe recipe_for(const PreprocessOptions& options, ImageSize source) {
  ImageRecipe recipe{};
  choose_geometry(options, source, recipe);
  choose_color(options, recipe);
  choose_mix(options, recipe);
  return recipe;
}

}  // namespace foveal::ops
