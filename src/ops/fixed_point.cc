#include "ops/fixed_point.h"

#include "ops/arithmetic.h"

namespace foveal::ops {

Levels Levels::of(DType dtype, int32_t zero) {
  return {dtype, zero, static_cast<int32_t>(lowest_value(dtype)),
          static_cast<int32_t>(highest_value(dtype))};
}

Value onto_levels(Value steps, const Levels& levels) {
  return cast(clip(steps + levels.zero, levels.low, levels.high), levels.dtype);
}

Value within_levels(Value x, const Levels& levels) {
  if (levels.low > lowest_value(levels.dtype)) x = maximum(x, levels.low);
  return levels.high < highest_value(levels.dtype) ? minimum(x, levels.high) : x;
}

std::vector<Value> Rescale::decompose(std::span<const Value> operands) const {
  return {onto_levels(round(cast(operands[0], DType::f32) * operands[1]), levels)};
}

Value rescale(Value sums, Value scales, const Levels& levels) {
  require(sums.dtype() == DType::i32 && scales.dtype() == DType::f32,
          "expected int32 sums and float32 scales, got {} and {}", sums.type(), scales.type());
  const std::array operands{sums, scales};
  return call(std::make_shared<Rescale>(levels), operands, {{levels.dtype, sums.shape()}}).front();
}

}  // namespace foveal::ops
