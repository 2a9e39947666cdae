#include "backends/cpu/steps/integer_layers.h"

#include <utility>

#include "backends/cpu/byte_operations.h"
#include "backends/cpu/integer_packing.h"
#include "backends/cpu/steps/integer_winograd.h"
#include "backends/cpu/steps/window_rows.h"

namespace foveal::cpu {
namespace {

/// Whether an input's bytes differ in their sign from the units that are multiplied.
bool flips_sign(bool is_signed, int64_t unit_bytes) {
  return is_signed != has_signed_inputs(unit_bytes);
}

class ByteProductKernel final : public Kernel {
 public:
  ByteProductKernel(const Geometry& geometry, int64_t groups, WindowRows windows,
                    const IntegerFormat& format, const LayerOperands& operands)
      : g_(geometry),
        group_channels_(g_.channels / groups),
        windows_(std::move(windows)),
        format_(format),
        operands_(operands),
        flips_(flips_sign(operands.is_signed(), format.unit_bytes)),
        converts_(flips_ || format.unit_bytes > 1) {
    traits_ = {.name = g_.taps() == 1 ? "int8 product" : "int8 convolution",
               .cycles = static_cast<double>(groups) * multiply_cycles(format, g_.pixels()) +
                         operands.cycles(),
               .multiply_adds = g_.pixels() * g_.filters * g_.taps() * group_channels_,
               .scratch_bytes = windows_.scratch_elements() +
                                (converts_ ? windows_.chunk_elements() * format.unit_bytes : 0),
               .takes_bands = true,
               .reads_around = g_.down != WindowAxis{} || g_.across != WindowAxis{}};
    size_ = {.lines = g_.lines(),
             .panels = groups * format.panels(),
             .cycles = traits_.cycles,
             .weight_floats = groups * format.size(),
             .input_floats = g_.input_shape().product() / 4};
  }

  bool splits_by_rows(int threads) const override { return !splits_by_columns(size_, threads); }
  Range rows_read(Range rows) const override { return g_.rows_read(rows); }

  void run(const Work& work) const override {
    const bool by_columns = splits_by_columns(size_, work.share.count);
    const Range my_panels = (by_columns ? work.share : Share{}).of(size_.panels);
    const IntegerEpilogue epilogue = operands_.epilogue(work);
    const int32_t zero = operands_.unsigned_zero(work);
    const auto multiply_chunk = [&](RowsOf<std::byte> rows, int64_t pixel) {
      if (converts_) {
        std::byte* units = work.scratch + windows_.scratch_elements();
        to_units(reinterpret_cast<const uint8_t*>(rows.data),
                 windows_.elements_read(rows.count / g_.out_width), flips_, format_.unit_bytes,
                 units);
        rows.data = units;
      }
      for_each_group(my_panels, format_.panels(), [&](int64_t group, Range panels) {
        RowsOf<std::byte> left = rows;
        left.data += group * group_channels_ * format_.unit_bytes;
        const int64_t filter = group * format_.columns;
        multiply_integers({left, zero_as_unit(zero, format_.unit_bytes), format_,
                           work.operand<int32_t>(1) + group * format_.size(), panels,
                           operands_.output(work, pixel, filter), epilogue.from(pixel, filter)});
      });
    };
    windows_.for_each_chunk(work.operand<std::byte>(0),
                            by_columns ? work.band.of(g_.lines()) : work.part(g_.lines()),
                            work.scratch, zero ^ (operands_.is_signed() ? 128 : 0), multiply_chunk);
  }

 private:
  Geometry g_;
  int64_t group_channels_;
  WindowRows windows_;
  IntegerFormat format_;
  LayerOperands operands_;
  bool flips_;
  bool converts_;
  ProductSize size_;
};

class ByteDepthwiseKernel final : public Kernel {
 public:
  ByteDepthwiseKernel(const Geometry& geometry, const DepthwiseFormat& format,
                      const LayerOperands& operands)
      : g_(geometry), format_(format), operands_(operands) {
    const int64_t vectors = g_.pixels() * ceil_div(g_.channels, format.lanes);
    const int64_t words = format.row_groups() * (g_.across.size + 2 * g_.across.stride);
    traits_ = {.name = "int8 depthwise",
               .cycles = static_cast<double>(vectors * (4 + words)) / 2 + operands.cycles(),
               .multiply_adds = g_.pixels() * g_.channels * g_.taps(),
               .scratch_bytes = convolve_bytes_scratch(format, g_.across),
               .takes_bands = operands.result().shape().size() == 4,
               .reads_around = true};
  }

  Range rows_read(Range rows) const override { return g_.rows_read(rows); }

  void run(const Work& work) const override {
    g_.for_each_image(work.part(g_.lines()), [&](int64_t image, Range rows) {
      const int64_t pixel = image * g_.out_height * g_.out_width;
      const ByteWindow window{g_.down,
                              g_.across,
                              g_.input_image(work.operand<const uint8_t>(0), g_.channels, image),
                              operands_.is_signed(),
                              operands_.output(work, pixel, 0),
                              g_.out_width,
                              rows};
      convolve_bytes({window, operands_.unsigned_zero(work), format_, work.operand<int32_t>(1),
                      operands_.epilogue(work).from(pixel, 0)},
                     work.scratch);
    });
  }

 private:
  Geometry g_;
  DepthwiseFormat format_;
  LayerOperands operands_;
};

}  // namespace

void add_byte_product(Builder& builder, const Group& group) {
  const Instruction& head = builder.program()[group.head()];
  const ByteProduct& product = *head.as_composite<ByteProduct>();
  const Id x = head.operands[0];
  const Id weights = head.operands[1];
  const Shape& input = builder.program()[x].type.shape;
  const WeightBytes bytes{builder.program()[weights].type.dtype, product.weight_zeros};
  const int64_t unit_bytes = bytes.unit_bytes();
  const int64_t groups = product.conv.groups;

  if (groups > 1 && groups == input.back()) {
    const Geometry geometry(input, head.type.shape, product.conv.window, true);
    const DepthwiseFormat format{geometry.down.size, geometry.across.size, groups, unit_bytes};
    std::vector inputs{builder.dense(x), builder.packed(weights, depthwise_packing(format, bytes))};
    const LayerOperands operands(builder, group, inputs);
    builder.add(std::make_unique<ByteDepthwiseKernel>(geometry, format, operands), inputs,
                {operands.result()});
    return;
  }
  const Geometry geometry = Geometry::of_product(input, head.type.shape, product.conv.window);
  if (groups == 1 && try_integer_winograd(builder, group, geometry, bytes)) return;
  const Place image = image_place(builder, x, geometry);
  const bool is_converted = flips_sign(image.dtype == DType::i8, unit_bytes) || unit_bytes > 1;
  WindowRows windows(geometry, groups, image,
                     {.run_multiple = 4 / unit_bytes, .is_converted = is_converted});
  const IntegerFormat format{windows.runs() * windows.run_length() * unit_bytes / 4,
                             geometry.filters / groups, unit_bytes};
  std::vector inputs{image, builder.packed(weights, integer_matrix_packing(format, groups,
                                                                           windows.runs(), bytes))};
  const LayerOperands operands(builder, group, inputs);
  builder.add(
      std::make_unique<ByteProductKernel>(geometry, groups, std::move(windows), format, operands),
      inputs, {operands.result()});
}

}  // namespace foveal::cpu
