#include "passes/sink_transposes.h"

#include <algorithm>

#include "ir/layout.h"
#include "ops/composites.h"
#include "ops/normalization.h"
#include "passes/rewriter.h"

namespace foveal {
namespace {

/// How many of the operands share the result's axes.
size_t peer_count(const Instruction& instruction) {
  const bool all =
      instruction.as<prim::Pointwise>() != nullptr || instruction.as<prim::Concat>() != nullptr;
  return all ? instruction.operands.size() : 1;
}

/// The transposed operand that is worth following: the largest, if no other is larger.
Value leader_of(std::span<const Value> operands) {
  Value leader;
  int64_t largest = 0;
  for (const Value operand : operands) {
    if (operand.is_constant()) continue;
    largest = std::max(largest, operand.size());
    if (operand->as<prim::Transpose>() != nullptr && (!leader || operand.size() > leader.size())) {
      leader = operand;
    }
  }
  return leader && leader.size() == largest ? leader : Value();
}

/// Keeps each group of axes that the reshape splits or merges where its innermost axis lies now.
Value sink_past_reshape(Value transposed, const Shape& shape) {
  const Dims& order = transposed->as<prim::Transpose>()->order;
  std::vector<ReshapeGroup> groups = reshape_groups(transposed.shape(), shape);
  const auto place_of = [&](const ReshapeGroup& group) {
    int64_t innermost = group.from_begin < group.from_end ? order[group.from_begin] : -1;
    for (int axis = group.from_begin; axis < group.from_end; ++axis) {
      if (transposed.dim(axis) > 1) innermost = std::max(innermost, order[axis]);
    }
    return innermost;
  };
  std::ranges::stable_sort(groups, {}, place_of);
  Dims from;
  Dims to;
  for (const ReshapeGroup& group : groups) {
    from = from + Dims::range(group.from_begin, group.from_end);
    to = to + Dims::range(group.to_begin, group.to_end);
  }
  return transpose(reshape(transpose(transposed, from), shape.permuted(to)),
                   inverse_permutation(to));
}

/// Restates an instruction for operands whose axis order[i] is what it knows as axis i.
class Reordering {
 public:
  explicit Reordering(const Dims& order) : order_(order), inverse_(inverse_permutation(order)) {}

  Value apply(Program& target, const Instruction& instruction,
              std::span<const Value> operands) const {
    std::optional<Primitive> primitive = restated(instruction, operands);
    if (!primitive) return {};
    std::vector<Value> moved(operands.begin(), operands.end());
    for (Value& operand : std::span(moved).first(peer_count(instruction))) {
      if (operand.rank() > 0) operand = transpose(operand, inverse_);
    }
    const Type type{instruction.type.dtype, instruction.type.shape.permuted(inverse_)};
    return transpose(target.add({std::move(*primitive), type}, moved), order_);
  }

 private:
  std::optional<Primitive> restated(const Instruction& instruction,
                                    std::span<const Value> operands) const {
    using Restated = std::optional<Primitive>;
    return std::visit(
        Overloaded{
            [](const prim::Pointwise& p) -> Restated { return p; },
            [](const prim::Bitcast& p) -> Restated { return p; },
            [](const prim::Broadcast& p) -> Restated { return p; },
            [&](const prim::Slice& p) -> Restated {
              return prim::Slice{each(p.starts), each(p.steps)};
            },
            [&](const prim::Pad& p) -> Restated { return prim::Pad{each(p.low), each(p.steps)}; },
            [&](const prim::Concat& p) -> Restated { return prim::Concat{axis(p.axis)}; },
            [&](const prim::Reduce& p) -> Restated { return prim::Reduce{p.fn, axes(p.axes)}; },
            [&](const prim::TopK& p) -> Restated { return prim::TopK{axis(p.axis), p.largest}; },
            [&](const prim::Gather& p) -> Restated {
              if (operands[1].rank() != 1) return {};
              return prim::Gather{axis(p.axis)};
            },
            [&](const prim::Call&) -> Restated {
              auto composite = restated_composite(instruction);
              return composite ? Restated(prim::Call{std::move(composite)}) : Restated();
            },
            [](const auto&) -> Restated { return {}; },
        },
        instruction.primitive);
  }

  std::shared_ptr<const Composite> restated_composite(const Instruction& instruction) const {
    // These are at their best on the last axis, so they are not taken off it.
    const auto leaves_last = [&](int64_t old) {
      return old == order_.size() - 1 && order_[old] != old;
    };
    if (const auto* p = instruction.as_composite<ops::Softmax>();
        p != nullptr && !leaves_last(p->axis)) {
      return std::make_shared<ops::Softmax>(axis(p->axis));
    }
    if (const auto* p = instruction.as_composite<ops::LogSoftmax>();
        p != nullptr && !leaves_last(p->axis)) {
      return std::make_shared<ops::LogSoftmax>(axis(p->axis));
    }
    if (const auto* p = instruction.as_composite<ops::Normalize>();
        p != nullptr && (p->axes.size() != 1 || !leaves_last(p->axes[0]))) {
      return std::make_shared<ops::Normalize>(axes(p->axes), p->epsilon, p->centre);
    }
    const auto* resample = instruction.as_composite<ops::Resample>();
    return resample != nullptr ? std::make_shared<ops::Resample>(axis(resample->axis)) : nullptr;
  }

  int axis(int old) const { return static_cast<int>(order_[old]); }

  Dims axes(const Dims& old) const {
    Dims moved = order_.permuted(old);
    std::ranges::sort(moved);
    return moved;
  }

  std::vector<int64_t> each(const std::vector<int64_t>& by_axis) const {
    const Dims moved = Dims(by_axis).permuted(inverse_);
    return {moved.begin(), moved.end()};
  }

  Dims order_;
  Dims inverse_;
};

}  // namespace

Program sink_transposes(const Program& program) {
  return rewritten(program, [&](Program& target, Id id, std::span<const Value> operands) -> Value {
    const Instruction& instruction = program[id];
    if (instruction.is_constant || operands.empty()) return {};
    const Value leader = leader_of(operands.first(peer_count(instruction)));
    if (!leader) return {};
    if (instruction.as<prim::Reshape>() != nullptr)
      return sink_past_reshape(leader, instruction.type.shape);
    return Reordering(leader->as<prim::Transpose>()->order).apply(target, instruction, operands);
  });
}

}  // namespace foveal
