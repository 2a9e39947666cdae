#include "passes/gather_early.h"

#include <algorithm>
#include <unordered_map>

#include "ops/packing.h"
#include "ops/quantization.h"

namespace foveal {
namespace {

bool is_scaled_bytes(Value x) {
  if (!x->applies(ScalarFn::mul)) return false;
  Value steps = x.operand(0);
  if (steps->applies(ScalarFn::sub)) steps = steps.operand(0);
  return steps->applies(ScalarFn::cast) && size_of(steps.operand(0).dtype()) == 1;
}

bool is_dequantized(Value table) {
  if (!table.is_constant() || table.rank() < 2 || table.dim(0) == 1) return false;
  if (const auto* blocks = table->as_composite<ops::DequantizeBlocks>()) return blocks->axis != 0;
  return is_scaled_bytes(table);
}

/// Whether each of its rows comes from the same row of its operands.
bool keeps_rows(Value x) {
  if (x->as<prim::Pointwise>() != nullptr) return true;
  if (const auto* blocks = x->as_composite<ops::DequantizeBlocks>()) return blocks->axis != 0;
  if (x->as_composite<ops::Nibbles>() != nullptr) return x.rank() > 1;
  const auto* slice = x->as<prim::Slice>();
  const bool is_plain_view =
      x->as<prim::Reshape>() != nullptr || x->as<prim::Bitcast>() != nullptr ||
      x->as<prim::Broadcast>() != nullptr || (slice != nullptr && slice->steps[0] == 1);
  return is_plain_view && x.operand(0).rank() > 0 && x.operand(0).dim(0) == x.dim(0);
}

class RowGatherer {
 public:
  explicit RowGatherer(Value indices) : indices_(reshape(indices, {indices.size()})) {}

  Value rows_of(Value x, int depth_left = 32) {
    if (x.rank() == 0 || x.dim(0) == 1) return x;
    if (depth_left == 0 || !keeps_rows(x)) return gather(x, indices_, 0);
    if (done_.contains(x.id())) return done_[x.id()];
    std::vector<Value> operands;
    for (int i = 0; i < std::ssize(x->operands); ++i)
      operands.push_back(rows_of(x.operand(i), depth_left - 1));
    if (const auto* call = x->as<prim::Call>())
      return done_[x.id()] = call->composite->decompose(operands).front();
    const Type type{x.dtype(), x.shape().with(0, indices_.size())};
    return done_[x.id()] = x.program().add({x->primitive, type}, operands);
  }

 private:
  Value indices_;
  std::unordered_map<Id, Value> done_;
};

/// The rows that a slice takes, if it leaves the other axes whole.
Value sliced_rows(const prim::Slice& slice, const Shape& shape, Value table) {
  if (table.shape().with(0, shape[0]) != shape ||
      std::count(slice.steps.begin() + 1, slice.steps.end(), 1) != shape.size() - 1)
    return {};
  std::vector<int64_t> rows;
  for (int64_t i = 0; i < shape[0]; ++i) rows.push_back(slice.starts[0] + i * slice.steps[0]);
  return table.program().constant(Tensor::of({shape[0]}, rows));
}

}  // namespace

bool are_compressed(Value weights) {
  if (weights->as<prim::Transpose>() != nullptr) weights = weights.operand(0);
  return weights->as<prim::Call>() != nullptr || is_scaled_bytes(weights);
}

Value gather_before_dequantizing(const Instruction& instruction, std::span<const Value> operands) {
  const auto* gather = instruction.as<prim::Gather>();
  const auto* slice = instruction.as<prim::Slice>();
  if ((slice == nullptr && (gather == nullptr || gather->axis != 0)) ||
      !is_dequantized(operands[0]))
    return {};
  const Shape& shape = instruction.type.shape;
  const Value indices = slice != nullptr ? sliced_rows(*slice, shape, operands[0]) : operands[1];
  return indices ? reshape(RowGatherer(indices).rows_of(operands[0]), shape) : Value();
}

}  // namespace foveal
