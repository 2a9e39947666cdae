#pragma once

#include <string_view>

#include "ir/primitives.h"

/// Small codes stored densely in bytes and words.
namespace foveal::ops {

/// Each run of `group_size` codes below `radix` makes one number, least significant digit first.
/// The numbers follow each other in as few bits as they need, least significant bit first.
struct Packing {
  int64_t radix;
  int64_t group_size = 1;
};

/// Packs the uint8 `codes` of `axis` into words of type uint8 or uint32.
Value pack(Value codes, int64_t axis, const Packing& packing, DType word);
/// The `count` uint8 codes that `words` hold along `axis`.
Value unpack(Value words, int64_t axis, const Packing& packing, int64_t count);

/// The float32 tensor of `shape` that `bytes` hold in a block format of GGUF, such as "q4_0".
Value dequantize_gguf(Value bytes, std::string_view format, const Shape& shape);

/// Each byte of the last axis becomes two elements of `dtype`, its low half first.
struct Nibbles final : Composite {
  explicit Nibbles(DType dtype) : dtype(dtype) {}
  std::string_view name() const override { return "nibbles"; }
  Fingerprint settings() const override { return fingerprint_of(dtype); }
  std::vector<Value> decompose(std::span<const Value> operands) const override;

  DType dtype;  ///< uint8, uint4 or int4.
};
Value nibbles(Value bytes, DType dtype);

}  // namespace foveal::ops
