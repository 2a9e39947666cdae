#include "backends/cpu/steps/integer_operands.h"

#include <utility>

#include "backends/cpu/byte_operations.h"

namespace foveal::cpu {

RescalingOperands::RescalingOperands(Builder& builder, Id rescale, std::vector<Place>& inputs)
    : first_(static_cast<int>(inputs.size())) {
  const Instruction& call = builder.program()[rescale];
  if (const auto* tflite = call.as_composite<ops::TfliteRescale>()) {
    levels_ = tflite->levels;
    rounding_ = tflite->rounding;
  } else {
    levels_ = call.as_composite<ops::Rescale>()->levels;
  }
  for (const Id factors : std::span(call.operands).subspan(1))
    inputs.push_back(builder.per_channel(factors, call.type.shape.back()));
}

void RescalingOperands::bind(const Work& work, IntegerEpilogue& epilogue) const {
  if (first_ < 0) return;
  epilogue.levels = levels_;
  epilogue.rounding = rounding_;
  if (rounding_) {
    epilogue.mantissas = work.operand<int32_t>(first_);
    epilogue.exponents = work.operand<int32_t>(first_ + 1);
  } else {
    epilogue.scales = work.operand<float>(first_);
  }
}

LayerOperands::LayerOperands(Builder& builder, const Group& group, std::vector<Place>& inputs)
    : is_signed_(inputs[0].dtype == DType::i8) {
  const Program& program = builder.program();
  const Type& type = program[group.root()].type;
  const auto append = [&](const Place& place) {
    inputs.push_back(place);
    return static_cast<int>(inputs.size()) - 1;
  };
  zero_ = append(builder.any(program[group.head()].operands[2]));
  settings_.dtype = type.dtype;
  if (group.integer_bias)
    bias_ = append(builder.per_channel(*group.integer_bias, type.shape.back()));
  rescaling_ =
      group.rescale ? RescalingOperands(builder, *group.rescale, inputs) : RescalingOperands();
  if (group.scales) scales_ = append(builder.per_channel(*group.scales, type.shape.back()));
  if (const auto* addition = program[group.root()].as_composite<ByteAddition>()) {
    ByteSum& sum = settings_.sum.emplace(addition->sum);
    const std::vector<Id>& terms = program[group.root()].operands;
    const bool comes_second = terms[1] == group.rescale;
    if (comes_second) {
      std::swap(sum.a, sum.b);
      std::swap(sum.a_weight, sum.b_weight);
    }
    addend_ = append(builder.matrix(terms[comes_second ? 0 : 1]));
    settings_.addend_stride = *inputs.back().row_stride();
  }
  of_floats_ = EpilogueOperands(builder, group, inputs);
  output_ = static_cast<int>(inputs.size());
  result_ = builder.matrix_result(group.root());
  output_stride_ = *result_.row_stride() * size_of(type.dtype);
}

}  // namespace foveal::cpu
