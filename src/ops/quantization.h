#pragma once

#include "ir/primitives.h"

/// Affine quantization: real = (quantized - zero_point) * scale.
namespace foveal::ops {

/// The parameters hold one number, or one for each index of `axis`. With a `block_size` they have
/// the tensor's shape, but for one number to each block along `axis`.
struct Quantization {
  Value scale;
  Value zero_point = {};  ///< Zero if left out.
  int64_t axis = 1;
  int64_t block_size = 0;
};

/// Divides in the type of the scale, rounds ties to even and saturates. Without `saturate`, an
/// 8-bit float overflows to infinity or NaN.
Value quantize(Value x, const Quantization& quantization, DType dtype, bool saturate = true);
Value dequantize(Value x, const Quantization& quantization, DType dtype);

/// The parameters that spread the range of `x`, widened to hold zero, over uint8.
Quantization uint8_range_of(Value x);

/// x - zero_point in int32, where sums of products are exact. The zero point may be left out; if it
/// has one axis, that is `axis` of `x`, and otherwise it broadcasts.
Value centred(Value x, Value zero_point, int64_t axis);
/// `parameter`, shaped to broadcast against a tensor of `shape` by the rule of `centred`.
Value along_axis(Value parameter, const Shape& shape, int64_t axis);

/// The matrix product of two centred operands. Zero points with one axis belong to the rows of `a`
/// and to the columns of `b`.
Value integer_matmul(Value a, Value a_zero_point, Value b, Value b_zero_point);
/// What each sum of such a product, of `shape`, is worth in float32.
Value product_scale(Value a_scale, Value b_scale, const Shape& shape);
/// The real numbers of such a product, as float32.
Value real_matmul(Value a, const Quantization& of_a, Value b, const Quantization& of_b);

/// Brings int32 `sums`, each worth `scale`, to the scale and type of `output`.
Value requantize(Value sums, Value scale, const Quantization& output);

/// Snaps `x` to the levels `first` to `last`, spread from `low` to `high` and then shifted so that
/// 0 is one of them. The bounds broadcast.
Value fake_quantize(Value x, Value low, Value high, double first, double last);

/// `dequantize` to float32, on integers, scales and perhaps zero points. As a composite it
/// costs a plan one instruction, and a back end can see it for what it is.
struct DequantizeBlocks final : Composite {
  DequantizeBlocks(int axis, int64_t block_size) : axis(axis), block_size(block_size) {}
  std::string_view name() const override { return "dequantize_blocks"; }
  Fingerprint settings() const override { return fingerprint_of(axis, block_size); }
  std::vector<Value> decompose(std::span<const Value> operands) const override;

  int axis;
  int64_t block_size;
};

}  // namespace foveal::ops
