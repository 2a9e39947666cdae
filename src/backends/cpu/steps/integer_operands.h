#pragma once

#include "backends/cpu/kernels/integer_epilogue.h"
#include "backends/cpu/steps/geometry.h"

/// What the steps on integers have in common.
namespace foveal::cpu {

/// A rescaling of ONNX or TFLite, with its factors as inputs of the step.
class RescalingOperands {
 public:
  RescalingOperands() = default;
  /// Appends to `inputs`.
  RescalingOperands(Builder& builder, Id rescale, std::vector<Place>& inputs);

  void bind(const Work& work, IntegerEpilogue& epilogue) const;

 private:
  int first_ = -1;
  ops::Levels levels_{};
  std::optional<ops::TfliteRounding> rounding_;
};

/// The operands of a layer after its input and weights, and its result.
class LayerOperands {
 public:
  /// Appends to `inputs`.
  LayerOperands(Builder& builder, const Group& group, std::vector<Place>& inputs);

  const Place& result() const { return result_; }
  bool is_signed() const { return is_signed_; }
  double cycles() const {
    const int64_t elements = result_.shape().product();
    return of_floats_.cycles(elements) +
           (settings_.sum ? 3 * static_cast<double>(elements) / static_cast<double>(target().lanes)
                          : 0);
  }

  int32_t unsigned_zero(const Work& work) const {
    return *work.operand<int32_t>(zero_) + (is_signed_ ? 128 : 0);
  }
  Pixels<std::byte> output(const Work& work, int64_t pixel, int64_t channel) const {
    return {work.operand<std::byte>(output_) + pixel * output_stride_ +
                channel * size_of(settings_.dtype),
            output_stride_};
  }
  IntegerEpilogue epilogue(const Work& work) const {
    IntegerEpilogue epilogue = settings_;
    if (bias_ >= 0) epilogue.bias = work.operand<int32_t>(bias_);
    if (scales_ >= 0) epilogue.scales = work.operand<float>(scales_);
    if (addend_ >= 0) epilogue.addend = work.operand<uint8_t>(addend_);
    rescaling_.bind(work, epilogue);
    epilogue.of_floats = of_floats_.bind(work);
    return epilogue;
  }

 private:
  bool is_signed_;
  IntegerEpilogue settings_;
  RescalingOperands rescaling_;
  EpilogueOperands of_floats_;
  int zero_, output_;
  int bias_ = -1;
  int scales_ = -1;
  int addend_ = -1;
  Place result_;
  int64_t output_stride_;
};

}  // namespace foveal::cpu
