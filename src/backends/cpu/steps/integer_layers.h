#pragma once

#include "backends/cpu/builder.h"
#include "backends/cpu/kernels/integer_epilogue.h"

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

/// For a group that a `ByteProduct` heads.
void add_byte_product(Builder& builder, const Group& group);

}  // namespace foveal::cpu
