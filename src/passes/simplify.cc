#include "passes/simplify.h"

#include <algorithm>

#include "ops/arithmetic.h"
#include "passes/gather_early.h"
#include "passes/patterns.h"
#include "passes/rewriter.h"

namespace foveal {
namespace {

using Fn = ScalarFn;

Value expand_power(Value x, std::optional<double> exponent) {
  if (exponent == 1.0) return x;
  if (exponent == 2.0) return x * x;
  return exponent == 3.0 ? x * x * x : Value();
}

Value fold_padding(const Instruction& instruction, Value padded, Value weights) {
  const auto* pad = padded->as<prim::Pad>();
  if (pad == nullptr || padded.operand(1).literal() != 0.0) return {};
  const Value x = padded.operand(0);
  if (x.dim(0) != padded.dim(0) || x.dim(-1) != padded.dim(-1)) return {};
  prim::Conv folded = *instruction.as<prim::Conv>();
  for (int axis = 1; WindowAxis & along : folded.window) {
    if (along.input_dilation != 1 || pad->steps[axis] != 1) return {};
    along.pad_low += pad->low[axis];
    along.pad_high += padded.dim(axis) - x.dim(axis) - pad->low[axis];
    ++axis;
  }
  return conv(x, weights, folded.window, folded.groups);
}

/// A convolution or product with constant weights, plus a constant for each channel.
struct Linear {
  Value product;
  Value bias;

  static bool is_channel_constant(Value x, Value of) {
    return x.is_constant() && is_per_channel(x.shape(), of.shape());
  }

  static std::optional<Linear> match(Value value) {
    Linear linear{value, {}};
    if (value->applies(Fn::add) && value.rank() > 0 &&
        is_channel_constant(value.operand(1), value)) {
      linear = {value.operand(0), value.operand(1)};
    }
    const Instruction& product = linear.product.instruction();
    if (product.as<prim::Conv>() == nullptr && product.as<prim::Dot>() == nullptr) return {};
    if (!linear.product.operand(1).is_constant() || product.type != value.type()) return {};
    return linear;
  }

  Value scaled(Value factor) const {
    const Value weights = product.operand(1) * reshape(factor, {factor.size()});
    const Value result =
        rebuild(product.program(), product.instruction(), {{product.operand(0), weights}});
    return bias ? result + bias * factor : result;
  }
};

/// fn(x, constant), with the constant moved into the weights or the bias behind x.
Value fold_into_linear(Fn fn, Value x, Value constant) {
  const auto linear = Linear::match(x);
  if (!linear || !Linear::is_channel_constant(constant, x)) return {};
  if (fn == Fn::add || fn == Fn::sub) {
    const Value term = fn == Fn::add ? constant : -constant;
    return linear->product + (linear->bias ? linear->bias + term : term);
  }
  // A lone factor is cheap where it is, and may be part of a pattern or vary with the shape.
  if (constant.size() == 1 && x.dim(-1) > 1) return {};
  if (are_compressed(linear->product.operand(1))) return {};
  return linear->scaled(fn == Fn::mul ? constant : 1 / constant);
}

class Simplifier {
 public:
  explicit Simplifier(const Program& source) : source_(source), uses_(count_uses(source)) {}

  Value operator()(Program& target, Id id, std::span<const Value> operands) const {
    const Instruction& instruction = source_[id];
    if (const Value rows = gather_before_dequantizing(instruction, operands)) return rows;
    if (instruction.is_constant || !is_float(instruction.type.dtype)) return {};
    Value result;
    if (instruction.as<prim::Conv>() != nullptr) {
      result = fold_padding(instruction, operands[0], operands[1]);
    } else if (instruction.applies(Fn::pow)) {
      result = expand_power(operands[0], operands[1].literal());
    } else if (const auto* pointwise = instruction.as<prim::Pointwise>()) {
      result = fold_constant_operand(target, pointwise->fn, instruction, operands);
    }
    if (result && result.type() == instruction.type) return result;
    result = rebuild(target, instruction, operands);
    const Value recognized = recognize(result);
    return recognized ? recognized : result;
  }

 private:
  Value fold_constant_operand(Program& target, Fn fn, const Instruction& instruction,
                              std::span<const Value> operands) const {
    const bool commutes = fn == Fn::add || fn == Fn::mul;
    if (!commutes && fn != Fn::sub && fn != Fn::div) return {};
    const int side = commutes && operands[0].is_constant() ? 1 : 0;
    const Value x = operands[side];
    if (fn == Fn::mul && operands[1 - side].literal() == 1.0) return x;
    if (uses_[instruction.operands[side]] > 1 || !Linear::match(x)) return {};
    // A new product is still the old one's work.
    target.set_origin(Linear::match(x)->product->origin);
    const Value folded = fold_into_linear(fn, x, operands[1 - side]);
    target.set_origin(instruction.origin);
    return folded;
  }

  const Program& source_;
  std::vector<int> uses_;
};

}  // namespace

Program simplify(const Program& program) { return rewritten(program, Simplifier(program)); }

}  // namespace foveal
