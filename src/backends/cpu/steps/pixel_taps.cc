#include "backends/cpu/steps/pixel_taps.h"

#include <new>

#include "core/memory.h"

namespace foveal::cpu {
namespace {

/// NaN gives `low`.
float float_within(float x, float low, float high) { return x > low ? std::min(x, high) : low; }

int32_t index_within(float x, int64_t low, int64_t high) {
  return static_cast<int32_t>(float_within(x, static_cast<float>(low), static_cast<float>(high)));
}

ops::FilterShape filter_shape_of(ops::PixelFilter filter, const ops::ImageRecipe::Axis& axis) {
  return {filter, float_within(axis.step, -0x1p22F, 0x1p22F)};
}

float filter_weight(ops::PixelFilter filter, float distance, float width) {
  if (filter == ops::PixelFilter::nearest) return 1;
  if (filter == ops::PixelFilter::area) {
    return std::clamp((width + 1) / 2 - distance, 0.0F, std::min(width, 1.0F));
  }
  const float x = distance * (1 / width);
  if (filter != ops::PixelFilter::bicubic) return std::max(1 - x, 0.0F);
  if (x < 1) return (1.5F * x - 2.5F) * x * x + 1;
  return x < 2 ? (1 - x) * (x - 2) * (x - 2) / 2 : 0;
}

}  // namespace

TapTables::TapTables(const ops::SampleFrame::Settings& settings)
    : settings_(settings), bytes_(round_up(sizeof(Header), cache_line_bytes)) {
  using Turning = ops::SampleFrame::Turning;
  for (const int axis : {0, 1}) {
    const int64_t extent =
        std::max(settings.turning != Turning::all ? settings.result[axis] : 0,
                 settings.turning != Turning::none ? settings.result[1 - axis] : 0);
    room_[axis] = round_up(extent, pixel_slack) + pixel_slack;
    offsets_[axis] = bytes_;
    bytes_ += room_[axis] * (1 + settings.taps[axis]) * size_of(DType::f32);
  }
}

void TapTables::fill(const ops::ImageRecipe& recipe, std::byte* memory) const {
  const bool is_turned = recipe.is_turned != 0;
  const bool is_picked =
      std::max(taps_for(recipe.down, 0), taps_for(recipe.across, 1)) <= most_picked_taps;
  auto* header = new (memory) Header{
      .down = fill_axis(recipe.down, 0, settings_.result[is_turned ? 1 : 0], false, memory),
      .across = fill_axis(recipe.across, 1, settings_.result[is_turned ? 0 : 1], is_picked, memory),
      .is_picked = is_picked,
      .is_turned = is_turned,
      .padding = static_cast<ops::PaddingKind>(index_within(recipe.padding, 0, 2))};
  if (header->down.shown.size() == 0 || header->across.shown.size() == 0) {
    header->down.shown = header->across.shown = {};
    header->padding = ops::PaddingKind::constant;
  }
}

int64_t TapTables::taps_for(const ops::ImageRecipe::Axis& axis, int source_axis) const {
  return std::min(filter_shape_of(settings_.filter, axis).taps(), settings_.taps[source_axis]);
}

TapTables::Axis TapTables::fill_axis(const ops::ImageRecipe::Axis& axis, int source_axis,
                                     int64_t extent, bool is_picked, std::byte* memory) const {
  const Range shown{index_within(axis.first, 0, extent), index_within(axis.end, 0, extent)};
  const int32_t low = index_within(axis.low, 0, settings_.source[source_axis] - 1);
  const int32_t high = index_within(axis.high, low + 1, settings_.source[source_axis]);
  const ops::FilterShape shape = filter_shape_of(settings_.filter, axis);
  const float width = shape.width();
  const float reach = shape.reach();
  const int64_t taps = taps_for(axis, source_axis);

  auto* firsts = reinterpret_cast<int32_t*>(memory + offsets_[source_axis]);
  auto* weights = reinterpret_cast<float*>(firsts + room_[source_axis]);
  PixelTaps table{.taps = 1,
                  .last = high - 1,
                  .firsts = firsts,
                  .weights = weights,
                  .tap_stride = is_picked ? room_[source_axis] : 1,
                  .pixel_stride = is_picked ? 1 : taps};
  for (int64_t pixel = 0; pixel < shown.size() + pixel_slack; ++pixel) {
    const auto index = static_cast<float>(std::min(pixel, shown.size() - 1));
    const float place = float_within(axis.origin + shape.step * (index + 0.5F),
                                     static_cast<float>(low), static_cast<float>(high));
    const int32_t first = firsts[pixel] = index_within(place - reach + 0.5F, low, high - 1);
    float* own = weights + pixel * table.pixel_stride;
    float total = 0;
    for (int64_t tap = 0; tap < taps; ++tap) {
      const float distance = std::abs(static_cast<float>(first + tap) + 0.5F - place);
      const float weight = first + tap < high ? filter_weight(shape.filter, distance, width) : 0;
      total += own[tap * table.tap_stride] = weight;
      // Where the step is whole, the last tap may never count.
      if (weight != 0) table.taps = std::max(table.taps, tap + 1);
    }
    const float scale = 1 / std::max(total, ops::FilterShape::sliver / 2);
    for (int64_t tap = 0; tap < taps; ++tap) own[tap * table.tap_stride] *= scale;
  }
  return {shown, table};
}

}  // namespace foveal::cpu
