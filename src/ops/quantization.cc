#include "ops/quantization.h"

#include "ops/casts.h"
#include "ops/checks.h"
#include "ops/elementwise.h"
#include "ops/linear.h"
#include "ops/markers.h"
#include "ops/movement.h"
#include "ops/rearrange.h"

namespace foveal::ops {
namespace {

void check_blocks(Value parameter, const Quantization& quantization, const Shape& shape) {
  const int axis = checked_axis(quantization.axis, shape.size());
  require_shape(parameter, "the block parameters",
                shape.with(axis, ceil_div(shape[axis], quantization.block_size)));
}

/// The scale or zero point of each element of a tensor of `shape`, up to broadcasting.
Value spread(Value parameter, const Quantization& quantization, const Shape& shape) {
  const int64_t block = quantization.block_size;
  require(block >= 0, "expected a block size of 0 or more, got {}", block);
  if (block == 0 || parameter.size() == 1) {
    require(parameter.rank() <= 1 || parameter.size() == 1,
            "without a block size, expected parameters with at most one axis, got shape {}",
            parameter.shape());
    return along_axis(parameter, shape, quantization.axis);
  }
  const int axis = checked_axis(quantization.axis, shape.size());
  check_blocks(parameter, quantization, shape);
  return slice(repeat_each(parameter, axis, std::min(block, shape[axis])), axis, 0, shape[axis]);
}

/// Adds the zero point to the floats `steps` and makes them fit `dtype`.
Value to_quantized(Value steps, const Quantization& quantization, DType dtype, bool saturate) {
  if (is_integer(dtype)) steps = round(steps);
  if (quantization.zero_point) {
    steps =
        steps + spread(cast(quantization.zero_point, steps.dtype()), quantization, steps.shape());
  }
  return saturate || is_integer(dtype) ? saturating_cast(steps, dtype) : cast(steps, dtype);
}

Value dequantize_each(Value x, const Quantization& quantization, DType dtype) {
  require(is_float(dtype), "cannot dequantize to {}", dtype);
  const DType wide = info(dtype).compute;
  const auto each = [&](Value parameter) {
    return spread(cast(parameter, wide), quantization, x.shape());
  };
  Value steps = cast(x, wide);
  if (quantization.zero_point) steps = steps - each(quantization.zero_point);
  return cast(steps * each(quantization.scale), dtype);
}

}  // namespace

Value along_axis(Value parameter, const Shape& shape, int64_t axis) {
  if (parameter.size() == 1) return reshape(parameter, {});
  if (parameter.rank() != 1) return parameter;
  const int along = checked_axis(axis, shape.size());
  require(parameter.size() == shape[along], "expected 1 or {} parameters for axis {} of {}, got {}",
          shape[along], axis, shape, parameter.size());
  return reshape(parameter, Dims::filled(shape.size(), 1).with(along, shape[along]));
}

Value quantize(Value x, const Quantization& quantization, DType dtype, bool saturate) {
  const Value scale = quantization.scale;
  // A scale that is an integer or a bare exponent has no division of its own.
  const bool divides = is_float(scale.dtype()) && size_of(scale.dtype()) > 1;
  const DType precision = divides ? scale.dtype() : DType::f32;
  const Value steps = cast(x, precision) / spread(cast(scale, precision), quantization, x.shape());
  return to_quantized(widen(steps), quantization, dtype, saturate);
}

Value dequantize(Value x, const Quantization& quantization, DType dtype) {
  const auto& [scale, zero_point, axis, block] = quantization;
  if (block <= 0 || dtype != DType::f32 || !x.is_constant() || scale.size() == 1)
    return dequantize_each(x, quantization, dtype);
  check_blocks(scale, quantization, x.shape());
  std::vector operands{x, scale};
  if (zero_point) {
    if (zero_point.size() != 1) check_blocks(zero_point, quantization, x.shape());
    operands.push_back(zero_point);
  }
  return call(std::make_shared<DequantizeBlocks>(checked_axis(axis, x.rank()), block), operands,
              {{dtype, x.shape()}})
      .front();
}

std::vector<Value> DequantizeBlocks::decompose(std::span<const Value> operands) const {
  const Value zero_point = operands.size() > 2 ? operands[2] : Value();
  return {dequantize_each(operands[0], {operands[1], zero_point, axis, block_size}, DType::f32)};
}

Quantization uint8_range_of(Value x) {
  const auto extreme = [&](ScalarFn fn) {
    return combine(fn, reshape(reduce(fn, x, Dims::range(0, x.rank())), {}), 0);
  };
  const Value least = extreme(ScalarFn::min);
  const Value range = extreme(ScalarFn::max) - least;
  const Value scale = where(equal(range, 0), 1, range / highest_value(DType::u8));
  return {scale, quantize(-least, {scale}, DType::u8)};
}

Value centred(Value x, Value zero_point, int64_t axis) {
  require(is_integer(x.dtype()), "expected integers, got {}", x.type());
  const Value wide = cast(x, DType::i32);
  if (!zero_point || zero_point.literal() == 0) return wide;
  return wide - along_axis(cast(zero_point, DType::i32), x.shape(), axis);
}

Value integer_matmul(Value a, Value a_zero_point, Value b, Value b_zero_point) {
  return matmul(centred(a, a_zero_point, -2), centred(b, b_zero_point, -1));
}

Value product_scale(Value a_scale, Value b_scale, const Shape& shape) {
  return along_axis(cast(a_scale, DType::f32), shape, -2) *
         along_axis(cast(b_scale, DType::f32), shape, -1);
}

Value real_matmul(Value a, const Quantization& of_a, Value b, const Quantization& of_b) {
  const Value sums = integer_matmul(a, of_a.zero_point, b, of_b.zero_point);
  return cast(sums, DType::f32) * product_scale(of_a.scale, of_b.scale, sums.shape());
}

Value requantize(Value sums, Value scale, const Quantization& output) {
  const Value factor =
      cast(scale, DType::f32) / spread(cast(output.scale, DType::f32), output, sums.shape());
  return to_quantized(cast(sums, DType::f32) * factor, output, output.zero_point.dtype(), true);
}

Value fake_quantize(Value x, Value low, Value high, double first, double last) {
  const Value wide = widen(x);
  const Value least = cast(low, wide.dtype());
  const Value step = (cast(high, wide.dtype()) - least) / (last - first);
  const Value inverse = where(step > 0, 1 / step, 0);
  const Value zero = floor(clip(first - least / where(step > 0, step, 1), first, last) + 0.5);
  const Value start = (first - zero) * step;
  const Value level = (wide - start) * inverse;
  // The bounds themselves pass a gradient, which those of a clip do not.
  const Value within = where((level >= 0) & (level <= last - first), level, 0);
  const Value levels = straight_through(floor(clip(level, 0, last - first) + 0.5), within);
  return cast(levels * step + start, x.dtype());
}

}  // namespace foveal::ops
