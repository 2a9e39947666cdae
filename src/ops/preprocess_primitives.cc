#include <cstddef>

#include "ops/elementwise.h"
#include "ops/movement.h"
#include "ops/preprocess.h"

// `SampleFrame` in primitives, for back ends that have no kernel for it.
namespace foveal::ops {
namespace {

using Components = std::array<Value, 3>;

/// The source pixels that each pixel of the result draws on, along one axis.
struct AxisSamples {
  Value indices;    ///< int64 [extent, taps]
  Value weights;    ///< [extent, taps]
  Value is_filled;  ///< [extent, 1]
};

class RecipeInPrimitives {
 public:
  RecipeInPrimitives(const SampleFrame::Settings& settings, Value recipe,
                     std::span<const Value> planes)
      : settings_(settings), recipe_(recipe), planes_(planes) {}

  /// Floats [height, width, channels].
  Value result() const {
    if (settings_.turning != SampleFrame::Turning::by_recipe) {
      return picture(settings_.turning == SampleFrame::Turning::all);
    }
    return where(field(offsetof(ImageRecipe, is_turned)) > 0, picture(true), picture(false));
  }

 private:
  using Axis = ImageRecipe::Axis;

  Value field(size_t offset) const {
    return take(recipe_, 0, static_cast<int64_t>(offset / sizeof(float)));
  }
  Value counting(int64_t count, int axis) const {
    return cast(positions(recipe_.program(), count, axis, 2), DType::f32);
  }

  Value picture(bool is_turned) const {
    const AxisSamples down =
        samples(offsetof(ImageRecipe, down), settings_.result[is_turned ? 1 : 0], 0);
    const AxisSamples across =
        samples(offsetof(ImageRecipe, across), settings_.result[is_turned ? 0 : 1], 1);
    const Components rgb = resampled(down, across);
    const Value is_filled = down.is_filled | swap_axes(across.is_filled, 0, 1);
    std::vector<Value> channels;
    for (int channel = 0; channel < settings_.channels; ++channel) {
      channels.push_back(where(is_filled,
                               field(offsetof(ImageRecipe, fill) + channel * sizeof(float)),
                               times_row(offsetof(ImageRecipe, mix), channel, rgb)));
    }
    return is_turned ? swap_axes(stack(channels, 2), 0, 1) : stack(channels, 2);
  }

  AxisSamples samples(size_t axis, int64_t extent, int source_axis) const {
    const Value first = field(axis + offsetof(Axis, first));
    const Value step = field(axis + offsetof(Axis, step));
    const Value low = field(axis + offsetof(Axis, low));
    const Value high = field(axis + offsetof(Axis, high));
    const Value last = field(axis + offsetof(Axis, end)) - first - 1;
    const auto pads_by = [&](PaddingKind kind) {
      return equal(field(offsetof(ImageRecipe, padding)), static_cast<double>(kind));
    };

    const Value index = counting(extent, 0) - first;
    const Value folded = pointwise(ScalarFn::rem, abs(index), maximum(2 * last, 1));
    const Value shown =
        where(pads_by(PaddingKind::mirror), last - abs(folded - last), clip(index, 0, last));
    const Value place =
        clip(field(axis + offsetof(Axis, origin)) + step * (shown + 0.5), low, high);

    const PixelFilter filter = settings_.filter;
    const bool widens = filter != PixelFilter::nearest && filter != PixelFilter::bilinear;
    const Value width =
        widens ? maximum(abs(step), filter == PixelFilter::area ? FilterShape::sliver : 1)
               : scalar_like(step, 1);
    const Value reach =
        filter == PixelFilter::area ? (width + 1) / 2 : width * FilterShape{filter, 1}.reach();
    const Value taps =
        clip(floor(place - reach + 0.5), low, high - 1) + counting(settings_.taps[source_axis], 1);
    const Value weights = where(taps < high, weigh(abs(taps + 0.5 - place), width), 0);
    // The other turn of a recipe is computed too, and must stay within the frame.
    const auto end = static_cast<double>(settings_.source[source_axis] - 1);
    return {cast(clip(taps, 0, end), DType::i64),
            weights / maximum(reduce(ScalarFn::add, weights, {1}), FilterShape::sliver / 2),
            pads_by(PaddingKind::constant) & ((index < 0) | (index > last))};
  }

  Value weigh(Value distance, Value width) const {
    const Value x = distance / width;
    switch (settings_.filter) {
      case PixelFilter::nearest: return full(x.program(), x.type(), 1);
      case PixelFilter::area: return clip((width + 1) / 2 - distance, 0, minimum(width, 1));
      case PixelFilter::bicubic:
        return where(x < 1, (1.5 * x - 2.5) * x * x + 1,
                     where(x < 2, (1 - x) * (x - 2) * (x - 2) / 2, 0));
      default: return maximum(1 - x, 0);
    }
  }

  /// Rows first. A filter that overlaps itself takes whole rows, to convert each pixel just once.
  Components resampled(const AxisSamples& down, const AxisSamples& across) const {
    const bool takes_rows = across.indices.size() > settings_.source[1];
    const Value columns = takes_rows ? iota(recipe_.program(), settings_.source[1])
                                     : reshape(across.indices, {across.indices.size()});
    Components rgb = pixels_at(down.indices, columns);
    for (Value& x : rgb) {
      x = squeeze(reduce(ScalarFn::add, x * unsqueeze(down.weights, {2}), {1}), {1});
      x = takes_rows ? gather(x, across.indices, 1)
                     : reshape(x, Shape{x.dim(0)} + across.indices.shape());
      x = clip(squeeze(reduce(ScalarFn::add, x * across.weights, {2}), {2}), 0, 255);
    }
    return rgb;
  }

  Components pixels_at(Value rows, Value columns) const {
    Components stored;
    for (size_t i = 0; const ComponentLayout& component : settings_.pixels->components) {
      const Value lines = gather(planes_[component.plane],
                                 rows / settings_.pixels->planes[component.plane].block_height, 0);
      stored[i++] =
          cast(gather(lines, columns / component.shared_by * component.step + component.offset, 2),
               DType::f32);
    }
    stored[0] = maximum(stored[0], field(offsetof(ImageRecipe, black)));
    Components rgb;
    for (int i = 0; i < 3; ++i) {
      rgb[i] = clip(times_row(offsetof(ImageRecipe, color), i, stored), 0, 255);
    }
    return rgb;
  }

  Value times_row(size_t matrix, int row, const Components& x) const {
    const auto entry = [&](int column) {
      return field(matrix + (4 * row + column) * sizeof(float));
    };
    return x[0] * entry(0) + x[1] * entry(1) + x[2] * entry(2) + entry(3);
  }

  const SampleFrame::Settings& settings_;
  Value recipe_;
  std::span<const Value> planes_;
};

}  // namespace

std::vector<Value> SampleFrame::decompose(std::span<const Value> operands) const {
  std::vector<Value> images = unstack(operands[0], 0);
  for (Value& image : images)
    image = RecipeInPrimitives(given, image, operands.subspan(1)).result();
  return {from_floats(stack(images, 0), given.dtype)};
}

}  // namespace foveal::ops
