#pragma once

#include "ir/primitives.h"

/// The two steps from blockwise quantized weights to floats. As composites they cost a plan one
/// instruction each, and a back end can see them for what they are.
namespace foveal::ops {

/// Each byte of the last axis becomes two elements of `dtype`, its low half first.
struct Nibbles final : Composite {
  explicit Nibbles(DType dtype) : dtype(dtype) {}
  std::string_view name() const override { return "nibbles"; }
  Fingerprint settings() const override { return fingerprint_of(dtype); }
  std::vector<Value> decompose(std::span<const Value> operands) const override;

  DType dtype;  ///< uint8, uint4 or int4.
};
Value nibbles(Value bytes, DType dtype);

/// `dequantize` to float32, on integers, scales and perhaps zero points. quantization.cc defines
/// it.
struct DequantizeBlocks final : Composite {
  DequantizeBlocks(int axis, int64_t block_size) : axis(axis), block_size(block_size) {}
  std::string_view name() const override { return "dequantize_blocks"; }
  Fingerprint settings() const override { return fingerprint_of(axis, block_size); }
  std::vector<Value> decompose(std::span<const Value> operands) const override;

  int axis;
  int64_t block_size;
};

}  // namespace foveal::ops
