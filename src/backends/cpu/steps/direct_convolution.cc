#include "backends/cpu/steps/direct_convolution.h"

#include "backends/cpu/steps/window_rows.h"

namespace foveal::cpu {
namespace {

class DirectKernel final : public Kernel {
 public:
  DirectKernel(const Geometry& geometry, int64_t groups, const MatrixFormat& format,
               const Place& input, int64_t output_stride, const EpilogueOperands& epilogue,
               int output)
      : g_(geometry),
        group_channels_(g_.channels / groups),
        format_(format),
        windows_(g_, groups, input,
                 {.run_multiple = format.depth > g_.taps() * group_channels_ ? 2 : 1}),
        output_stride_(output_stride),
        epilogue_(epilogue),
        output_(output) {
    traits_ = {.name = g_.taps() == 1 ? "product" : "convolution",
               .cycles = static_cast<double>(groups) * multiply_cycles(format, g_.pixels()) +
                         epilogue.cycles(g_.pixels() * g_.filters),
               .multiply_adds = g_.pixels() * g_.filters * g_.taps() * g_.channels / groups,
               .scratch_bytes =
                   (windows_.scratch_elements() + multiply_scratch_floats(format, g_.pixels())) *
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
    auto* scratch = work.scratch_as<float>();
    const auto multiply_chunk = [&](const Rows& rows, int64_t pixel) {
      for_each_group(my_panels, format_.panels(), [&](int64_t group, Range panels) {
        Rows left = rows;
        left.data += group * group_channels_;
        const int64_t filter = group * format_.columns;
        multiply({.left = left,
                  .format = format_,
                  .right = work.operand<float>(1) + group * format_.size(),
                  .panels = panels,
                  .output = work.operand<float>(output_) + pixel * output_stride_ + filter,
                  .output_stride = output_stride_,
                  .epilogue = epilogue.from(pixel, filter)},
                 scratch + windows_.scratch_elements());
      });
    };
    windows_.for_each_chunk(work.operand<float>(0),
                            by_columns ? work.band.of(g_.lines()) : work.part(g_.lines()), scratch,
                            0, multiply_chunk);
  }

 private:
  Geometry g_;
  int64_t group_channels_;
  MatrixFormat format_;
  WindowRows windows_;
  ProductSize size_;
  int64_t output_stride_;
  EpilogueOperands epilogue_;
  int output_;
};

}  // namespace

void add_direct_convolution(Builder& builder, const Group& group, const Geometry& geometry,
                            int64_t groups) {
  const std::vector<Id>& operands = builder.program()[group.head()].operands;
  const int64_t depth = geometry.taps() * geometry.channels / groups;
  const int64_t columns = geometry.filters / groups;
  MatrixFormat format{depth, columns};
  if (builder.allows_rounding(operands[1]))
    format = MatrixFormat::for_weights(depth, columns, geometry.channels / groups,
                                       builder.options().precision);
  else if (builder.is_training() && groups == 1)
    format = weight_format(geometry, depth, geometry.pixels(), builder.options().precision);
  // The window rows of a first layer have an odd length. With one more weight each, a zero, they
  // fold.
  const int64_t run = geometry.across.size * geometry.channels;
  if (groups == 1 && geometry.across.size > 1 && geometry.across.dilation == 1 &&
      geometry.channels < format.lanes && run % 2 == 1) {
    const auto padded =
        MatrixFormat::for_weights(geometry.down.size * (run + 1), columns, 2, Precision::f32);
    if (multiply_cycles(padded, geometry.pixels()) < multiply_cycles(format, geometry.pixels()))
      format = padded;
  }

  const Place input = image_place(builder, operands[0], geometry);
  std::vector<Place> inputs{input, builder.packed(operands[1], matrix_packing(format, groups))};
  const EpilogueOperands epilogue(builder, group, inputs);
  const Place result = builder.matrix_result(group.root());
  auto kernel = std::make_unique<DirectKernel>(geometry, groups, format, input,
                                               *result.row_stride(), epilogue, inputs.size());
  builder.add(std::move(kernel), std::move(inputs), {result});
}

double direct_cycles(const Geometry& geometry, Precision precision) {
  const MatrixFormat format =
      weight_format(geometry, geometry.taps() * geometry.channels, geometry.pixels(), precision);
  return cycles_with_weights(multiply_cycles(format, geometry.pixels()), format.size()) +
         packing_cycles(geometry, format.size());
}

}  // namespace foveal::cpu
