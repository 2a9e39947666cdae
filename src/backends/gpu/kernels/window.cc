// Pools, depthwise convolutions and others with narrow groups. A thread computes four channels of a
// few neighbouring pixels, which share the loads of their inputs and weights.
#include <map>

#include "backends/gpu/kernels/kernels.h"
#include "ops/composites.h"

namespace foveal::gpu {
namespace {

class WindowKernel {
 public:
  explicit WindowKernel(StepContext& context)
      : core_(context[context.core]),
        conv_(core_.as<prim::Conv>()),
        window_(conv_ != nullptr ? conv_->window : core_.as_composite<ops::Pool>()->window),
        fn_(conv_ != nullptr ? ScalarFn::add : core_.as_composite<ops::Pool>()->fn),
        input_(context[core_.operands[0]].type.shape),
        dtype_(core_.type.dtype),
        groups_(conv_ != nullptr ? conv_->groups : input_.back()),
        last_(input_.size() - 2),
        width_(width_for(core_.type.shape.back())),
        pixels_(pixels_for(context.target)),
        items_(core_.type.shape.with(last_, ceil_div(core_.type.shape[last_], pixels_))
                   .with(last_ + 1, core_.type.shape.back() / width_)),
        identity_(context.spelling.identity(fn_, dtype_)),
        writer_(KernelWriter::for_items(context, items_.product())) {}

  void write() {
    const Shape taps = window_shape(window_);
    const int64_t depth = input_.back() / groups_;
    writer_.each_item(items_.product(), [&](const Index& item) {
      Indices first = loops::unflatten(item, items_);
      first[last_] = first[last_] * pixels_;
      first.back() = first.back() * width_;
      std::vector<Lanes> sums;
      for (int pixel = 0; pixel < pixels_; ++pixel)
        sums.push_back(writer_.variables(dtype_, width_, identity_));
      writer_.code.loops("tap", taps.slice(0, last_ - 1), [&](const Indices& outer_taps) {
        under_taps(writer_, window_, input_, first, outer_taps, [&](const Indices& source) {
          writer_.code.loops("tap", {taps.back() / stretch(), depth}, [&](const Indices& inner) {
            add_stretch(first, source, outer_taps, inner[0] * stretch(), inner[1], sums);
          });
        });
      });
      for (int pixel = 0; pixel < pixels_; ++pixel) {
        writer_.if_below(first[last_] + pixel, core_.type.shape[last_], [&](const Index& column) {
          Indices at = first;
          at[last_] = column;
          writer_.finish(loops::flatten(at, core_.type.shape), sums[pixel]);
        });
      }
    });
    if (conv_ == nullptr) return writer_.done("pool");
    writer_.done(depth == 1 ? "depthwise" : "narrow conv",
                 core_.type.size() * taps.product() * depth);
  }

 private:
  /// How many taps of a row are spelled out together.
  int64_t stretch() const { return window_.back().size <= 7 ? window_.back().size : 1; }

  int pixels_for(const Target& target) const {
    int pixels = stretch() > window_.back().stride ? 4 : 1;
    while (pixels > 1 && (core_.type.size() / (width_ * pixels) < target.busy_threads() / 2 ||
                          pixels > core_.type.shape[last_])) {
      pixels /= 2;
    }
    return pixels;
  }

  void add_stretch(const Indices& first, Indices source, const Indices& outer_taps,
                   const Index& first_tap, const Index& channel, const std::vector<Lanes>& sums) {
    const WindowAxis& along = window_.back();
    const int64_t filters = core_.type.shape.back() / groups_;
    source.resize(input_.size());
    std::map<int64_t, Lanes> columns;
    const auto column = [&](int pixel, int tap) -> const Lanes& {
      Lanes& values = columns[pixel * along.stride + tap * along.dilation];
      if (!values.empty()) return values;
      values = writer_.variables(dtype_, width_, identity_);
      under_tap(writer_, along, input_[last_], first[last_] + pixel, first_tap + tap,
                [&](const Index& place) {
                  source[last_] = place;
                  for (int lane = 0; lane < width_; ++lane) {
                    source.back() =
                        (first.back() + lane) / filters * (input_.back() / groups_) + channel;
                    writer_.code.line("{} = {};", values[lane],
                                      writer_.printer.element(core_.operands[0], source));
                  }
                });
      return values;
    };
    for (int tap = 0; tap < stretch(); ++tap) {
      for (int pixel = 0; pixel < pixels_; ++pixel) {
        for (int lane = 0; lane < width_; ++lane) {
          std::string term = column(pixel, tap)[lane];
          if (conv_ != nullptr) {
            Indices at = outer_taps;
            at.insert(at.end(), {first_tap + tap, channel, first.back() + lane});
            term = writer_.context.spelling.apply(
                ScalarFn::mul, dtype_, {{term, writer_.printer.element(core_.operands[1], at)}});
          }
          writer_.combine(fn_, dtype_, sums[pixel][lane], term);
        }
      }
    }
  }

  const Instruction& core_;
  const prim::Conv* conv_;
  const Window& window_;
  ScalarFn fn_;
  const Shape& input_;
  DType dtype_;
  int64_t groups_;
  int last_;  ///< Of the spatial axes.
  int width_;
  int pixels_;
  Shape items_;
  std::string identity_;
  KernelWriter writer_;
};

}  // namespace

bool is_window(const Instruction& instruction) {
  constexpr int64_t least_tiled_filters = 8;
  const auto* conv = instruction.as<prim::Conv>();
  if (conv == nullptr) return instruction.as_composite<ops::Pool>() != nullptr;
  return conv->groups > 1 && !conv->window.empty() &&
         instruction.type.shape.back() / conv->groups < least_tiled_filters;
}

void write_window(StepContext& context) { WindowKernel(context).write(); }

void under_tap(KernelWriter& writer, const WindowAxis& along, int64_t extent, const Index& pixel,
               const Index& tap, FunctionRef<void(const Index&)> body) {
  const Index spread = pixel * along.stride + tap * along.dilation - along.pad_low;
  const int64_t step = along.input_dilation;
  const std::string condition = loops::lies_within(spread, extent, step);
  if (condition.empty()) return body(spread);
  writer.code.block(fmt::format("if ({})", condition),
                    [&] { body(writer.code.define("j", spread, 0, (extent - 1) * step) / step); });
}

void under_taps(KernelWriter& writer, const Window& window, const Shape& input,
                const Indices& pixel, const Indices& taps, FunctionRef<void(const Indices&)> body) {
  if (taps.empty()) return body({pixel[0]});
  const auto axis = static_cast<int>(taps.size());
  under_taps(writer, window, input, pixel, {taps.begin(), taps.end() - 1}, [&](Indices source) {
    under_tap(writer, window[axis - 1], input[axis], pixel[axis], taps.back(),
              [&](const Index& place) {
                source.push_back(place);
                body(source);
              });
  });
}

}  // namespace foveal::gpu
