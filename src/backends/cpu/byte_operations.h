#pragma once

#include <optional>
#include <vector>

#include "backends/cpu/kernels/integer_epilogue.h"
#include "ir/primitives.h"

/// Integer arithmetic that a kernel does straight on bytes. As composites, these no longer need
/// their operands in int32.
namespace foveal::cpu {

/// The int32 conv, or dot if it has no window, of (bytes, weights, the bytes' int32 zero point).
struct ByteProduct final : Composite {
  std::string_view name() const override { return "byte_product"; }
  Fingerprint settings() const override;
  std::vector<Value> decompose(std::span<const Value> operands) const override;

  prim::Conv conv;
  std::vector<int64_t> weight_zeros;  ///< One, or one for each filter.
};

/// A `ByteSum` of two tensors of one shape.
struct ByteAddition final : Composite {
  explicit ByteAddition(const ByteSum& sum) : sum(sum) {}
  std::string_view name() const override { return "byte_addition"; }
  Fingerprint settings() const override;
  std::vector<Value> decompose(std::span<const Value> operands) const override;

  ByteSum sum;
};

/// Whether `on_bytes` has something for this instruction.
bool has_byte_form(const Program& program, Id id);
/// The same value, by one of the composites above.
Value on_bytes(Value value);

/// Whether it is a call that a kernel for integers takes.
bool has_integer_kernel(const Program& program, const Instruction& call);

}  // namespace foveal::cpu
