#include "backends/cpu/steps/on_bytes.h"

#include "backends/cpu/byte_operations.h"
#include "backends/cpu/kernels/integer_window.h"
#include "backends/cpu/steps/geometry.h"
#include "backends/cpu/steps/integer_layers.h"
#include "backends/cpu/steps/integer_operands.h"
#include "ops/composites.h"

namespace foveal::cpu {
namespace {

/// A kernel that goes through its result pixel by pixel.
class PixelKernel : public Kernel {
 protected:
  PixelKernel(std::string_view name, std::span<const Place> inputs, const Place& output)
      : channels_(output.shape().back()),
        pixels_(output.shape().product() / channels_),
        output_(static_cast<int>(inputs.size())) {
    for (const Place& input : inputs) strides_.push_back(*input.row_stride());
    strides_.push_back(*output.row_stride());
    const int64_t vectors = pixels_ * ceil_div(channels_, target().lanes);
    traits_ = {.name = name, .cycles = 3 * static_cast<double>(vectors), .takes_bands = true};
  }

  template <class T>
  Pixels<T> pixels_of(const Work& work, int operand, Range part) const {
    return {work.operand<T>(operand) + part.begin * strides_[operand], strides_[operand]};
  }

  int64_t channels_;
  int64_t pixels_;
  int output_;

 private:
  Dims strides_;
};

class RescaleKernel final : public PixelKernel {
 public:
  RescaleKernel(const RescalingOperands& rescaling, std::span<const Place> inputs,
                const Place& output)
      : PixelKernel("rescale", inputs, output), rescaling_(rescaling), dtype_(output.dtype) {}

  void run(const Work& work) const override {
    const Range part = work.part(pixels_);
    IntegerEpilogue epilogue{.dtype = dtype_};
    rescaling_.bind(work, epilogue);
    finish_sums(epilogue, pixels_of<const int32_t>(work, 0, part), part.size(), channels_,
                pixels_of<std::byte>(work, output_, part));
  }

 private:
  RescalingOperands rescaling_;
  DType dtype_;
};

class ByteAdditionKernel final : public PixelKernel {
 public:
  ByteAdditionKernel(const ByteSum& sum, std::span<const Place> inputs, const Place& output)
      : PixelKernel("int8 add", inputs, output), sum_(sum) {}

  void run(const Work& work) const override {
    const Range part = work.part(pixels_);
    add_bytes(sum_, pixels_of<const uint8_t>(work, 0, part),
              pixels_of<const uint8_t>(work, 1, part), part.size(), channels_,
              pixels_of<uint8_t>(work, 2, part));
  }

 private:
  ByteSum sum_;
};

class BytePoolKernel final : public Kernel {
 public:
  BytePoolKernel(const Window& window, const Place& input, const Place& output)
      : g_(input.shape(), output.shape(), window, true),
        is_signed_(input.dtype == DType::i8),
        input_stride_(*input.row_stride()),
        output_stride_(*output.row_stride()) {
    const int64_t vectors = g_.pixels() * ceil_div(g_.channels, 4 * target().lanes);
    traits_ = {.name = "int8 pool",
               .cycles = static_cast<double>(vectors * (4 + g_.taps())),
               .takes_bands = output.shape().size() == 4,
               .reads_around = true};
  }

  Range rows_read(Range rows) const override { return g_.rows_read(rows); }

  void run(const Work& work) const override {
    g_.for_each_image(work.part(g_.lines()), [&](int64_t image, Range rows) {
      std::byte* output = g_.output_image(work.operand<std::byte>(1), output_stride_, image).data;
      max_pool_bytes({g_.down,
                      g_.across,
                      g_.input_image(work.operand<const uint8_t>(0), input_stride_, image),
                      is_signed_,
                      {output, output_stride_},
                      g_.out_width,
                      rows});
    });
  }

 private:
  Geometry g_;
  bool is_signed_;
  int64_t input_stride_;
  int64_t output_stride_;
};

}  // namespace

void add_on_bytes(Builder& builder, const Group& group) {
  const Instruction& head = builder.program()[group.head()];
  if (head.as_composite<ByteProduct>() != nullptr) return add_byte_product(builder, group);
  std::vector inputs{builder.matrix(head.operands[0])};
  const Place result = builder.matrix_result(group.head());
  std::unique_ptr<Kernel> kernel;
  if (const auto* pool = head.as_composite<ops::Pool>()) {
    kernel = std::make_unique<BytePoolKernel>(pool->window, inputs[0], result);
  } else if (const auto* addition = head.as_composite<ByteAddition>()) {
    inputs.push_back(builder.matrix(head.operands[1]));
    kernel = std::make_unique<ByteAdditionKernel>(addition->sum, inputs, result);
  } else {
    const RescalingOperands rescaling(builder, group.head(), inputs);
    kernel = std::make_unique<RescaleKernel>(rescaling, inputs, result);
  }
  builder.add(std::move(kernel), std::move(inputs), {result});
}

}  // namespace foveal::cpu
