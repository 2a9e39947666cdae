// Resizing and preprocessing, each in one pass with no image in between.
#include <cstddef>

#include "backends/gpu/kernels/kernels.h"
#include "ops/composites.h"
#include "ops/preprocess.h"

namespace foveal::gpu {
namespace {

using ops::ImageRecipe;
using ops::PixelFilter;

/// Adds to `sums` the taps of resized axis `level`, and within each those of the later axes.
void add_taps(KernelWriter& writer, int level, std::vector<Indices> lanes, const Lanes& sums,
              const std::string& factor) {
  const Instruction& resize = writer.context[writer.context.core];
  const Dims& axes = resize.as_composite<Resize>()->axes;
  const Id x = resize.operands[0];
  if (level == axes.size()) {
    for (size_t lane = 0; lane < lanes.size(); ++lane)
      writer.code.line("{} += {} * {};", sums[lane], factor,
                       writer.printer.element(x, lanes[lane]));
    return;
  }
  const int64_t axis = axes[level];
  const Id indices = resize.operands[1 + 2 * level], weights = resize.operands[2 + 2 * level];
  const Index place = lanes[0][axis];
  writer.code.loop("tap", writer.context[indices].type.shape[1], [&](const Index& tap) {
    const std::string source =
        writer.code.define("j", "int32_t", writer.printer.element(indices, {place, tap}));
    const std::string weight =
        writer.code.define("weight", loops::type_name(resize.type.dtype),
                           factor + " * " + writer.printer.element(weights, {place, tap}));
    for (Indices& at : lanes)
      at[axis] = Index::variable(source, 0, writer.context[x].type.shape[axis] - 1);
    add_taps(writer, level + 1, lanes, sums, weight);
  });
}

/// One pixel of `ops::SampleFrame`, as its decomposition defines it.
class PixelSampler {
 public:
  PixelSampler(KernelWriter& writer, const Index& image)
      : writer_(writer),
        code_(writer.code),
        call_(writer.context[writer.context.root]),
        settings_(call_.as_composite<ops::SampleFrame>()->given),
        image_(image) {}

  Lanes sample(const Index& y, const Index& x) {
    const std::string is_turned = field(offsetof(ImageRecipe, is_turned)) + " > 0";
    const auto turned = [&](const Index& upright, const Index& other) {
      return fmt::format("(float)({} ? {} : {})", is_turned, other.text(), upright.text());
    };
    const Taps down = taps_of(offsetof(ImageRecipe, down), turned(y, x), 0);
    const Taps across = taps_of(offsetof(ImageRecipe, across), turned(x, y), 1);
    const Matrix color = matrix(offsetof(ImageRecipe, color));
    const std::string black = field(offsetof(ImageRecipe, black));
    const std::string is_filled =
        code_.define("is_filled", "int", down.is_filled + " || " + across.is_filled);

    Lanes rgb = writer_.variables(DType::f32, 3, "0");
    const Lanes totals = writer_.variables(DType::f32, 2, "0");
    code_.block(fmt::format("if (!{})", is_filled), [&] {
      each_tap(across, [&](const Index& /*column*/, const std::string& weight) {
        code_.line("{} += {};", totals[1], weight);
      });
      each_tap(down, [&](const Index& row, const std::string& row_weight) {
        code_.line("{} += {};", totals[0], row_weight);
        each_tap(across, [&](const Index& column, const std::string& column_weight) {
          const std::string weight = real(row_weight + " * " + column_weight);
          Lanes stored = components(row, column);
          stored[0] = real(higher(stored[0], black));
          for (int i = 0; i < 3; ++i)
            code_.line("{} += {} * {};", rgb[i], weight,
                       clamped(times(color[i], stored), "0.0f", "255.0f"));
        });
      });
    });
    const std::string least = number(ops::FilterShape::sliver / 2);
    const std::string total = real(higher(totals[0], least) + " * " + higher(totals[1], least));
    for (std::string& value : rgb) value = real(clamped(value + " / " + total, "0.0f", "255.0f"));

    const Matrix mix = matrix(offsetof(ImageRecipe, mix));
    Lanes results;
    for (int channel = 0; channel < settings_.channels; ++channel) {
      const std::string fill = field(offsetof(ImageRecipe, fill) + channel * sizeof(float));
      const std::string value =
          real(fmt::format("{} ? {} : {}", is_filled, fill, times(mix[channel], rgb)));
      results.push_back(settings_.dtype == DType::f32
                            ? value
                            : clamped(call("rint", value), number(lowest_value(settings_.dtype)),
                                      number(highest_value(settings_.dtype))));
    }
    return results;
  }

 private:
  using Matrix = std::array<Lanes, 3>;
  /// The source pixels from `first` to `end - 1` lie under a filter of `width` at `place`.
  struct Taps {
    std::string first, end, place, width, inverse_width, is_filled;
    int64_t extent;
  };

  std::string real(const std::string& expression) { return code_.define("r", "float", expression); }
  std::string number(double x) const {
    return writer_.context.spelling.literal(Tensor::scalar(x, DType::f32));
  }
  std::string call(std::string_view function, const std::string& arguments) const {
    return fmt::format("{}{}({})", function, writer_.context.spelling.dialect().float_function,
                       arguments);
  }
  std::string higher(const std::string& a, const std::string& b) const {
    return call("fmax", a + ", " + b);
  }
  std::string lower(const std::string& a, const std::string& b) const {
    return call("fmin", a + ", " + b);
  }
  /// NaN gives `low`, so that no recipe can lead outside the frame.
  std::string clamped(const std::string& x, const std::string& low, const std::string& high) const {
    return lower(higher(x, low), high);
  }
  static std::string times(const Lanes& row, const Lanes& x) {
    return fmt::format("{} * {} + {} * {} + {} * {} + {}", x[0], row[0], x[1], row[1], x[2], row[2],
                       row[3]);
  }

  std::string field(size_t offset) {
    return writer_.printer.element(call_.operands[0],
                                   {image_, static_cast<int64_t>(offset / sizeof(float))});
  }
  Matrix matrix(size_t offset) {
    Matrix entries;
    for (int i = 0; i < 12; ++i) entries[i / 4].push_back(field(offset + i * sizeof(float)));
    return entries;
  }

  Taps taps_of(size_t axis, const std::string& pixel, int source_axis) {
    using Axis = ImageRecipe::Axis;
    const std::string first = field(axis + offsetof(Axis, first)),
                      step = field(axis + offsetof(Axis, step));
    const std::string low = field(axis + offsetof(Axis, low)),
                      high = field(axis + offsetof(Axis, high));
    const auto pads_by = [&](ops::PaddingKind kind) {
      return fmt::format("{} == {}", field(offsetof(ImageRecipe, padding)), static_cast<int>(kind));
    };
    const std::string last =
        real(fmt::format("{} - {} - 1", field(axis + offsetof(Axis, end)), first));
    const std::string index = real(pixel + " - " + first);
    const std::string folded =
        call("fmod", call("fabs", index) + ", " + higher("2 * " + last, "1.0f"));
    const std::string shown =
        real(fmt::format("{} ? {} - {} : {}", pads_by(ops::PaddingKind::mirror), last,
                         call("fabs", folded + " - " + last), clamped(index, "0.0f", last)));
    Taps taps{.extent = settings_.source[source_axis]};
    taps.place = real(clamped(
        fmt::format("{} + {} * ({} + 0.5f)", field(axis + offsetof(Axis, origin)), step, shown),
        low, high));
    const PixelFilter filter = settings_.filter;
    const bool widens = filter != PixelFilter::nearest && filter != PixelFilter::bilinear;
    const bool is_area = filter == PixelFilter::area;
    taps.width = real(
        widens ? higher(call("fabs", step), number(is_area ? ops::FilterShape::sliver : 1)) : "1");
    taps.inverse_width = real("1 / " + taps.width);
    const std::string reach =
        real(is_area ? fmt::format("({} + 1) / 2", taps.width)
                     : taps.width + " * " + number(ops::FilterShape{filter, 1}.reach()));
    const std::string start = real(clamped(
        call("floor", fmt::format("{} - {} + 0.5f", taps.place, reach)), low, high + " - 1"));
    // A plan allows for more taps than most recipes give weight to.
    const std::string count = lower(call("ceil", "2 * " + reach),
                                    number(static_cast<double>(settings_.taps[source_axis])));
    const std::string extent = number(static_cast<double>(taps.extent));
    taps.first = code_.define("first", "int32_t", clamped(start, "0.0f", extent));
    taps.end =
        code_.define("end", "int32_t", clamped(lower(start + " + " + count, high), "0.0f", extent));
    taps.is_filled = fmt::format("({0} && ({1} < 0 || {1} > {2}))",
                                 pads_by(ops::PaddingKind::constant), index, last);
    return taps;
  }

  void each_tap(const Taps& taps, FunctionRef<void(const Index&, const std::string& weight)> body) {
    const std::string tap = code_.fresh("tap");
    code_.block(fmt::format("for (int32_t {0} = {1}; {0} < {2}; ++{0})", tap, taps.first, taps.end),
                [&] {
                  const std::string distance =
                      real(call("fabs", fmt::format("{} + 0.5f - {}", tap, taps.place)));
                  body(Index::variable(tap, 0, taps.extent - 1), real(weight_at(taps, distance)));
                });
  }

  std::string weight_at(const Taps& taps, const std::string& distance) {
    const std::string x = real(distance + " * " + taps.inverse_width);
    switch (settings_.filter) {
      case PixelFilter::nearest: return "1";
      case PixelFilter::area:
        return clamped(fmt::format("({} + 1) / 2 - {}", taps.width, distance), "0.0f",
                       lower(taps.width, "1.0f"));
      case PixelFilter::bicubic:
        return fmt::format(
            "{0} < 1 ? (1.5f * {0} - 2.5f) * {0} * {0} + 1 : "
            "({0} < 2 ? (1 - {0}) * ({0} - 2) * ({0} - 2) / 2 : 0)",
            x);
      default: return higher("1 - " + x, "0.0f");
    }
  }

  Lanes components(const Index& row, const Index& column) {
    Lanes stored;
    for (const ops::ComponentLayout& component : settings_.pixels->components) {
      const Indices at{row / settings_.pixels->planes[component.plane].block_height,
                       column / component.shared_by * component.step + component.offset};
      stored.push_back(real(writer_.printer.element(call_.operands[1 + component.plane], at)));
    }
    return stored;
  }

  KernelWriter& writer_;
  loops::Code& code_;
  const Instruction& call_;
  const ops::SampleFrame::Settings& settings_;
  Index image_;
};

}  // namespace

std::vector<Value> Resize::decompose(std::span<const Value> operands) const {
  Value x = operands[0];
  for (int i = 0; i < axes.size(); ++i) {
    const std::array along{x, operands[1 + 2 * i], operands[2 + 2 * i]};
    x = ops::Resample(static_cast<int>(axes[i])).decompose(along).front();
  }
  return {x};
}

void write_resize(StepContext& context) {
  const Instruction& resize = context[context.core];
  const auto& [dtype, shape] = resize.type;
  const int width =
      resize.as_composite<Resize>()->axes.contains(shape.size() - 1) ? 1 : width_for(shape.back());
  KernelWriter writer = KernelWriter::for_items(context, shape.product() / width);
  writer.each_item(shape.product() / width, [&](const Index& item) {
    std::vector<Indices> lanes;
    for (int lane = 0; lane < width; ++lane)
      lanes.push_back(loops::unflatten(item * width + lane, shape));
    const Lanes sums = writer.variables(dtype, width, "0");
    add_taps(writer, 0, lanes, sums, "1");
    writer.finish(item * width, sums);
  });
  writer.done("resize");
}

// A group takes a patch of 4 by 32 pixels, whose windows overlap in the cache.
void write_preprocessing(StepContext& context) {
  const Shape& shape = context[context.root].type.shape;
  const Shape patch{4, 32};
  const Shape grid{shape[0], ceil_div(shape[1], patch[0]), ceil_div(shape[2], patch[1])};
  KernelWriter writer(context, grid.product(), static_cast<int>(patch.product()));
  const Indices at = loops::unflatten(writer.group, grid);
  const Indices within = loops::unflatten(writer.thread, patch);
  writer.if_below(at[1] * patch[0] + within[0], shape[1], [&](const Index& y) {
    writer.if_below(at[2] * patch[1] + within[1], shape[2], [&](const Index& x) {
      const Lanes channels = PixelSampler(writer, at[0]).sample(y, x);
      writer.write(writer.output(context.value(context.root)),
                   loops::flatten({at[0], y, x, 0}, shape), channels);
    });
  });
  writer.done("preprocess");
}

}  // namespace foveal::gpu
