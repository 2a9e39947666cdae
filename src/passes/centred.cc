#include "passes/centred.h"

#include <algorithm>
#include <cmath>

#include "ir/layout.h"

namespace foveal {
namespace {

struct Interval {
  double low, high;
};

std::optional<Interval> literal_interval(const Tensor& literal) {
  constexpr int64_t most_read = 16;
  if (literal.size() == 0 || literal.size() > most_read) return {};
  const std::vector<double> values = literal.to_doubles();
  if (!std::ranges::all_of(values, [](double value) { return value == std::floor(value); }))
    return {};
  return Interval{std::ranges::min(values), std::ranges::max(values)};
}

std::optional<Interval> interval_of(const Program& program, Id id, int depth_left = 8) {
  const Instruction& instruction = program[id];
  const DType dtype = instruction.type.dtype;
  if (is_integer(dtype) && size_of(dtype) == 1)
    return Interval{lowest_value(dtype), highest_value(dtype)};
  if (depth_left == 0 || (dtype != DType::i32 && dtype != DType::f32)) return {};
  if (const auto* literal = instruction.as<prim::Constant>())
    return literal_interval(literal->tensor);
  const auto of_operand = [&](int i) {
    return interval_of(program, instruction.operands[i], depth_left - 1);
  };
  if (instruction.applies(ScalarFn::cast) ||
      (is_view(instruction) && instruction.as<prim::Bitcast>() == nullptr))
    return of_operand(0);
  if (!instruction.applies(ScalarFn::sub)) return {};
  const auto a = of_operand(0);
  const auto b = of_operand(1);
  return a && b ? std::optional(Interval{a->low - b->high, a->high - b->low}) : std::nullopt;
}

}  // namespace

std::optional<Centred> match_centred(const Program& program, Id id) {
  const Type& type = program[id].type;
  std::optional<Id> zero;
  if (program[id].applies(ScalarFn::sub)) {
    zero = program[id].operands[1];
    id = program[id].operands[0];
  }
  const Instruction& widening = program[id];
  if (type.dtype != DType::i32 || !widening.applies(ScalarFn::cast) || widening.type != type ||
      !is_byte(program[widening.operands[0]].type.dtype))
    return {};
  return Centred{widening.operands[0], zero};
}

std::optional<double> whole_number_bound(const Program& program, Id id) {
  const auto interval = interval_of(program, id);
  return interval ? std::optional(std::max({-interval->low, interval->high, 1.0})) : std::nullopt;
}

}  // namespace foveal
