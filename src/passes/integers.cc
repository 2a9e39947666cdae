#include "passes/integers.h"

#include <algorithm>
#include <cmath>
#include <unordered_map>

#include "ops/arithmetic.h"
#include "ops/fixed_point.h"
#include "passes/centred.h"
#include "passes/patterns.h"
#include "passes/rewriter.h"
#include "passes/scaled.h"

namespace foveal {
namespace {

bool is_product(const Instruction& instruction) {
  return instruction.as<prim::Conv>() != nullptr || instruction.as<prim::Dot>() != nullptr;
}

bool has_byte_weights(const Program& program) {
  bool has_bytes = false;
  bool has_product = false;
  for (Id id = 0; id < program.size(); ++id) {
    const Instruction& instruction = program[id];
    has_product |= is_product(instruction);
    has_bytes |= instruction.is_constant && instruction.applies(ScalarFn::cast) &&
                 is_byte(program[instruction.operands[0]].type.dtype);
  }
  return has_bytes && has_product;
}

/// A float product of dequantized bytes, as their exact product in int32 times a scale.
Value integer_product(Value product) {
  constexpr int64_t most_terms = 1 << 15;  // More could overflow.
  const auto x = as_scaled(product.operand(0));
  if (!x || !x->is_uniform_bytes()) return {};
  const auto weights = as_scaled(product.operand(1));
  if (!weights || !weights->is_bytes()) return {};
  const Shape& shape = weights->integers.shape();
  const int64_t terms = product->as<prim::Conv>() != nullptr ? shape.product() / shape.back()
                                                             : product.operand(0).dim(-1);
  if (terms > most_terms || !is_per_channel(weights->scale.shape(), shape)) return {};
  const Value sums = product.program().add({product->primitive, {DType::i32, product.shape()}},
                                           {{x->steps(), weights->steps()}});
  return cast(sums, DType::f32) * (x->scale * reshape(weights->scale, {weights->scale.size()}));
}

/// cast(clip(round(steps) + zero, low, high)), as `ops::quantize` spells it.
struct Quantizing {
  Value steps;
  ops::Levels levels;

  static std::optional<Quantizing> match(Value bytes) {
    Value value = bytes.operand(0);
    const auto peel = [&](ScalarFn fn) -> std::optional<int32_t> {
      const auto number = value->applies(fn) ? value.operand(1).literal() : std::nullopt;
      if (!number || *number != std::floor(*number) || *number < lowest_value(bytes.dtype()) ||
          *number > highest_value(bytes.dtype()))
        return {};
      value = value.operand(0);
      return static_cast<int32_t>(*number);
    };
    const auto high = peel(ScalarFn::min);
    const auto low = peel(ScalarFn::max);
    const auto zero = peel(ScalarFn::add);
    if (!low || !high || *low > *high || !value->applies(ScalarFn::round) ||
        value.dtype() != DType::f32)
      return {};
    return Quantizing{value.operand(0), {bytes.dtype(), zero.value_or(0), *low, *high}};
  }
};

template <class Predicate>
bool each_number(Value constant, const Predicate& predicate) {
  return std::ranges::all_of(constant.fetch().to_doubles(), predicate);
}

/// The bytes nearest to `x`, which counts in their steps.
Value rescaled(Scaled x, ops::Levels levels) {
  const auto level = [all = levels](float steps) {
    return static_cast<int32_t>(
        std::clamp<double>(std::nearbyint(steps) + all.zero, all.low, all.high));
  };
  levels.low = level(x.low);
  levels.high = level(x.high);
  const double zero = x.zero ? x.zero.literal().value_or(NAN) : 0;
  if (x.integers.dtype() == levels.dtype && x.scale.literal() == 1.0 && zero == levels.zero &&
      !x.bias) {
    return ops::within_levels(x.integers, levels);
  }
  if (!each_number(x.scale, [](double scale) { return std::abs(scale) < 0x1p23; })) return {};
  Value sums = x.steps();
  if (x.bias && is_byte(x.integers.dtype())) {
    constexpr double finer = 0x1p14;
    sums = sums * finer;
    x.scale = x.scale / finer;
  }
  if (x.bias) {
    // A bias joins the sums only if it fits, and rounding it moves no result noticeably.
    const Value bias = ops::round(x.bias / x.scale);
    if (!each_number(bias, [](double sum) { return std::abs(sum) <= 0x1p31 - 0x1p16; }) ||
        !each_number(bias * x.scale - x.bias, [](double steps) { return std::abs(steps) < 0.01; }))
      return {};
    sums = sums + cast(bias, DType::i32);
  }
  return ops::rescale(sums, x.scale, levels);
}

/// Quantizes each part of a concat, so that the bytes are joined.
Value rescaled_parts(const Quantizing& quantizing) {
  const Value steps = quantizing.steps;
  if (!steps->applies(ScalarFn::div) || !steps.operand(1).literal()) return {};
  const Value joined = steps.operand(0);
  if (joined->as<prim::Concat>() == nullptr) return {};
  std::vector<Value> parts;
  for (int i = 0; i < std::ssize(joined->operands); ++i) {
    const auto part = as_scaled(joined.operand(i) / steps.operand(1));
    parts.push_back(part ? rescaled(*part, quantizing.levels) : Value());
    if (!parts.back()) return {};
  }
  return concat(parts, joined->as<prim::Concat>()->axis);
}

class IntegerRewriter {
 public:
  IntegerRewriter(const Program& source, Averages averages)
      : source_(source), averages_(averages), copies_(source.size()), arguments_(source.size()) {}

  Value rewrite(Program& target, Id id, std::span<const Value> operands) {
    const Instruction& instruction = source_[id];
    for (size_t i = 0; i < operands.size(); ++i) copies_[instruction.operands[i]] = operands[i];
    if (instruction.is_constant) return {};
    arguments_[id] = common_argument(instruction);
    if (is_product(instruction) && instruction.type.dtype == DType::f32)
      return integer_product(rebuild(target, instruction, operands));
    if (!instruction.applies(ScalarFn::cast) || !is_byte(instruction.type.dtype)) return {};

    const auto quantizing = Quantizing::match(rebuild(target, instruction, operands));
    if (!quantizing) return {};
    const auto steps = as_scaled(quantizing->steps, averages_);
    const bool only_rescales = steps && is_byte(steps->integers.dtype()) && !steps->bias;
    if (arguments_[id] && !only_rescales) return looked_up(target, id);
    return steps ? rescaled(*steps, quantizing->levels) : rescaled_parts(*quantizing);
  }

 private:
  /// The one tensor of bytes that a pointwise instruction is a function of.
  std::optional<Id> common_argument(const Instruction& instruction) const {
    if (instruction.as<prim::Pointwise>() == nullptr) return {};
    std::optional<Id> common;
    for (const Id operand : instruction.operands) {
      const Instruction& of = source_[operand];
      if (of.is_constant && of.type.size() == 1) continue;
      std::optional<Id> argument = arguments_[operand];
      if (!argument && is_byte(of.type.dtype) && !of.is_constant) argument = operand;
      if (!argument || common.value_or(*argument) != *argument) return {};
      common = argument;
    }
    return common;
  }

  /// Computes the function for all 256 bytes, as a constant.
  Value looked_up(Program& target, Id id) const {
    const Id argument = *arguments_[id];
    const Value bytes = copies_[argument];
    const auto is_leaf = [&](Id other) { return other == argument || source_[other].is_constant; };
    std::unordered_map<Id, Value> tables;
    for (const Id step : dependencies(source_, {{id}}, is_leaf)) {
      std::vector<Value> operands;
      if (step == argument) {
        tables[step] = bitcast(cast(iota(target, 256), DType::u8), bytes.dtype());
      } else if (is_leaf(step)) {
        tables[step] = reshape(copies_[step], {});
      } else {
        for (const Id operand : source_[step].operands) operands.push_back(tables.at(operand));
        tables[step] =
            target.add({source_[step].primitive, {source_[step].type.dtype, {256}}}, operands);
      }
    }
    return reshape(gather(tables.at(id), bitcast(bytes, DType::u8), 0), source_[id].type.shape);
  }

  const Program& source_;
  Averages averages_;
  std::vector<Value> copies_;
  std::vector<std::optional<Id>> arguments_;
};

}  // namespace

Program to_integers(Program program, Averages averages) {
  if (!has_byte_weights(program)) return program;
  IntegerRewriter rewriter(program, averages);
  return rewritten(program, [&](Program& target, Id id, std::span<const Value> operands) {
    return rewriter.rewrite(target, id, operands);
  });
}

}  // namespace foveal
