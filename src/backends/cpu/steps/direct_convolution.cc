#include "backends/cpu/steps/direct_convolution.h"

#include <utility>

#include "backends/cpu/kernels/copy.h"
#include "backends/cpu/kernels/multiply.h"

namespace foveal::cpu {
namespace {

/// Windows are read where they lie if they can be. Otherwise a few rows at a time are copied to
/// scratch memory, channels-last and with their padding.
class DirectKernel final : public Kernel {
 public:
  DirectKernel(const Geometry& geometry, int64_t groups, const MatrixFormat& format,
               const Layout& input, int64_t output_stride, const EpilogueOperands& epilogue,
               int output)
      : g_(geometry),
        groups_(groups),
        format_(format),
        input_strides_(input.strides),
        output_stride_(output_stride),
        epilogue_(epilogue),
        output_(output) {
    const int64_t used_width = (g_.out_width - 1) * g_.across.stride + g_.across.span();
    const int64_t used_height = (g_.out_height - 1) * g_.down.stride + g_.down.span();
    copies_ = g_.down.pad_low > 0 || g_.across.pad_low > 0 || used_width > g_.width ||
              used_height > g_.height || (g_.channels > 1 && input.strides[3] != 1) || pads_runs();
    pixel_stride_ = copies_ ? g_.channels : input.strides[2];
    row_stride_ = copies_ ? (used_width + (pads_runs() ? 1 : 0)) * g_.channels : input.strides[1];
    chunk_lines_ = g_.out_height;
    if (copies_) {
      // Small enough for L2, and yet with rows enough to be worth streaming the weights for.
      const int64_t fitting = target().l2_bytes / 32 / (row_stride_ * g_.down.stride);
      const int64_t most = std::max(fitting, ceil_div(200, g_.out_width));
      chunk_lines_ = ceil_div(g_.out_height, ceil_div(g_.out_height, most));
      copy_floats_ =
          round_up(((chunk_lines_ - 1) * g_.down.stride + g_.down.span()) * row_stride_, 16);
    }
    find_runs();
    traits_ = {.name = g_.taps() == 1 ? "product" : "convolution",
               .cycles = static_cast<double>(groups) * multiply_cycles(format, g_.pixels()) +
                         epilogue.cycles(g_.pixels() * g_.filters),
               .multiply_adds = g_.pixels() * g_.filters * g_.taps() * g_.channels / groups,
               .scratch_bytes = (copy_floats_ + multiply_scratch_floats(format, g_.pixels())) *
                                size_of(DType::f32),
               .takes_bands = true,
               .reads_around = g_.down != WindowAxis{} || g_.across != WindowAxis{}};
    size_ = {.lines = g_.lines(),
             .panels = groups * format.panels(),
             .cycles = traits_.cycles,
             .preparing_cycles = format.is_balanced && groups == 1
                                     ? static_cast<double>(g_.pixels() * format.depth) / 4
                                     : 0,
             .weight_floats = groups * format.size(),
             .input_floats = g_.input_shape().product()};
  }

  bool splits_by_rows(int threads) const override { return !splits_by_columns(size_, threads); }
  Range rows_read(Range rows) const override { return g_.rows_read(rows); }

  void run(const Work& work) const override {
    const bool by_columns = splits_by_columns(size_, work.share.count);
    const Range my_panels = (by_columns ? work.share : Share{}).of(size_.panels);
    const Epilogue epilogue = epilogue_.bind(work);
    g_.for_each_image(by_columns ? work.band.of(g_.lines()) : work.part(g_.lines()),
                      [&](int64_t image, Range rows) {
                        const float* input = work.operand<float>(0) + image * input_strides_[0];
                        for (int64_t y = rows.begin; y < rows.end; y += chunk_lines_) {
                          const int64_t lines = std::min(chunk_lines_, rows.end - y);
                          const float* windows =
                              copies_ ? copy_rows(input, y, lines, work.scratch_as<float>())
                                      : input + y * g_.down.stride * row_stride_;
                          multiply_groups(work, windows, (image * g_.out_height + y) * g_.out_width,
                                          lines, my_panels, epilogue);
                        }
                      });
  }

 private:
  bool pads_runs() const { return format_.depth > g_.taps() * g_.channels / groups_; }

  void find_runs() {
    run_length_ = g_.channels / groups_;
    int64_t columns = g_.across.size;
    int64_t rows = g_.down.size;
    if (columns == 1 || g_.across.dilation * pixel_stride_ == run_length_)
      run_length_ *= std::exchange(columns, 1);
    if (columns == 1 && g_.down.dilation * row_stride_ == run_length_)
      run_length_ *= std::exchange(rows, 1);
    if (pads_runs()) ++run_length_;
    for (int64_t y = 0; y < rows; ++y) {
      for (int64_t x = 0; x < columns; ++x) {
        run_offsets_.push_back(y * g_.down.dilation * row_stride_ +
                               x * g_.across.dilation * pixel_stride_);
      }
    }
  }

  const float* copy_rows(const float* image, int64_t y, int64_t lines, float* copy) const {
    const int64_t top = y * g_.down.stride - g_.down.pad_low;
    const int64_t height = (lines - 1) * g_.down.stride + g_.down.span();
    const int64_t first = std::clamp<int64_t>(-top, 0, height);
    const int64_t end = std::clamp(g_.height - top, first, height);
    const int64_t left = std::min(g_.across.pad_low * g_.channels, row_stride_);
    const int64_t width = std::min(g_.width, (row_stride_ - left) / g_.channels);

    // The padding between two rows is one stretch.
    float* blank = copy;
    for (int64_t row = first; row < end; ++row) {
      float* start = copy + row * row_stride_ + left;
      std::fill(blank, start, 0);
      blank = start + width * g_.channels;
    }
    std::fill(blank, copy + height * row_stride_, 0);
    if (first == end || width == 0) return copy;

    Box extents{end - first, width, g_.channels};
    Box from{input_strides_[1], input_strides_[2], input_strides_[3]};
    Box to{row_stride_, g_.channels, 1};
    if (g_.channels == 1 || (from.columns == 1 && from.rows == g_.channels)) {
      from = {0, from.planes, g_.channels == 1 ? from.rows : 1};
      extents = {1, extents.planes, width * g_.channels};
      to = {0, row_stride_, 1};
    } else if (width == 1) {
      from = {0, from.planes, from.columns};
      extents = {1, extents.planes, g_.channels};
      to = {0, row_stride_, 1};
    }
    copy_box(extents, sizeof(float),
             reinterpret_cast<const std::byte*>(image + (top + first) * input_strides_[1]), from,
             reinterpret_cast<std::byte*>(copy + first * row_stride_ + left), to);
    return copy;
  }

  void multiply_groups(const Work& work, const float* windows, int64_t pixel, int64_t lines,
                       Range panels, const Epilogue& epilogue) const {
    const int64_t per_group = format_.panels();
    for (int64_t group = groups_ == 1 ? 0 : panels.begin / per_group;
         group * per_group < panels.end; ++group) {
      const int64_t filter = group * format_.columns;
      multiply({.left = {.data = windows + group * (g_.channels / groups_),
                         .count = lines * g_.out_width,
                         .stride = g_.across.stride * pixel_stride_,
                         .run_length = run_length_,
                         .run_offsets = run_offsets_,
                         .line_rows = g_.out_width,
                         .line_stride = g_.down.stride * row_stride_},
                .format = format_,
                .right = work.operand<float>(1) + group * format_.size(),
                .panels = {std::max<int64_t>(panels.begin - group * per_group, 0),
                           std::min(panels.end - group * per_group, per_group)},
                .output = work.operand<float>(output_) + pixel * output_stride_ + filter,
                .output_stride = output_stride_,
                .epilogue = epilogue.from(pixel, filter)},
               work.scratch_as<float>() + copy_floats_);
    }
  }

  Geometry g_;
  int64_t groups_;
  MatrixFormat format_;
  ProductSize size_;
  Dims input_strides_;
  int64_t output_stride_;
  EpilogueOperands epilogue_;
  int output_;

  bool copies_;
  int64_t copy_floats_ = 0;
  int64_t chunk_lines_;
  // Of the windows, in the input or in the copy.
  int64_t pixel_stride_;
  int64_t row_stride_;
  int64_t run_length_ = 0;
  std::vector<int64_t> run_offsets_;
};

}  // namespace

void add_direct_convolution(Builder& builder, const Group& group, const Geometry& geometry,
                            int64_t groups) {
  const std::vector<Id>& operands = builder.program()[group.head()].operands;
  const int64_t depth = geometry.taps() * geometry.channels / groups;
  const int64_t columns = geometry.filters / groups;
  MatrixFormat format{depth, columns};
  if (builder.allows_rounding(operands[1]))
    format = MatrixFormat::for_weights(depth, columns, geometry.channels / groups);
  // The window rows of a first layer have an odd length. With one more weight each, a zero, they
  // fold.
  const int64_t run = geometry.across.size * geometry.channels;
  if (groups == 1 && geometry.across.size > 1 && geometry.across.dilation == 1 &&
      geometry.channels < format.lanes && run % 2 == 1) {
    const auto padded = MatrixFormat::for_weights(geometry.down.size * (run + 1), columns, 2);
    if (multiply_cycles(padded, geometry.pixels()) < multiply_cycles(format, geometry.pixels()))
      format = padded;
  }

  Place input = builder.any(operands[0]);
  if (!input.layout.reshaped(geometry.input_shape())) input = builder.dense(operands[0]);
  std::vector<Place> inputs{input, builder.packed(operands[1], matrix_packing(format, groups))};
  const EpilogueOperands epilogue(builder, group, inputs);
  const Place result = builder.matrix_result(group.root());
  auto kernel = std::make_unique<DirectKernel>(geometry, groups, format,
                                               *input.layout.reshaped(geometry.input_shape()),
                                               *result.row_stride(), epilogue, inputs.size());
  builder.add(std::move(kernel), std::move(inputs), {result});
}

double direct_cycles(const Geometry& geometry) {
  const auto format = MatrixFormat::for_weights(geometry.taps() * geometry.channels,
                                                geometry.filters, geometry.channels);
  return cycles_with_weights(multiply_cycles(format, geometry.pixels()), format.size());
}

}  // namespace foveal::cpu
