#include "backends/cpu/steps/routine_nodes.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "backends/cpu/fusion.h"
#include "backends/cpu/target.h"

namespace foveal::cpu {
namespace {

using Opcodes = std::array<Opcode, 4>;

Opcodes either_way(Opcode opcode) { return {opcode, opcode}; }

bool fits_lanes(DType dtype, int64_t lane_bytes) {
  if (dtype == DType::u8 || dtype == DType::boolean) return true;
  if (lane_bytes == 1) return false;
  if (dtype == DType::f16) return has_float16_casts();
  return info(dtype).compute == dtype && size_of(dtype) <= 4;
}

Quantity quantity_of(const Program& program, Id id) {
  const std::optional<double> number = program[id].literal();
  if (!number) return id;
  if (is_float(program[id].type.dtype)) return std::bit_cast<uint32_t>(static_cast<float>(*number));
  return static_cast<uint32_t>(static_cast<int64_t>(*number));
}

std::optional<RoutineNode> with_opcodes(RoutineNode node, Opcodes opcodes,
                                        std::optional<uint32_t> constant = {}) {
  node.opcodes = opcodes;
  if (constant) node.operands.emplace_back(*constant);
  return node;
}

std::optional<RoutineNode> cast_node(RoutineNode node, DType from, DType to) {
  if (to == DType::boolean) {
    node.negates = true;
    return with_opcodes(node, {is_float(from) ? Opcode::equal_floats : Opcode::equal}, 0);
  }
  if (is_float(from) == is_float(to)) return node;
  if (from == DType::u32 || to == DType::u32) return {};
  return with_opcodes(node, {is_float(to) ? Opcode::to_float : Opcode::truncate});
}

std::optional<RoutineNode> float_node(RoutineNode node, ScalarFn fn) {
  using enum Opcode;
  constexpr uint32_t sign_bit = 1U << 31;
  const auto* bits = std::get_if<uint32_t>(&node.operands.back());
  const bool has_bound = bits != nullptr && !std::isnan(std::bit_cast<float>(*bits));
  switch (fn) {
    case ScalarFn::neg: return with_opcodes(node, {bit_xor}, sign_bit);
    case ScalarFn::abs: return with_opcodes(node, {bit_and}, ~sign_bit);
    case ScalarFn::floor: return with_opcodes(node, {floor});
    case ScalarFn::round: return with_opcodes(node, {round});
    case ScalarFn::sqrt: return with_opcodes(node, {sqrt});
    case ScalarFn::add:
      return with_opcodes(node, bits != nullptr ? Opcodes{offset} : either_way(add_floats));
    case ScalarFn::sub: return with_opcodes(node, {sub_floats, sub_from_floats});
    case ScalarFn::mul:
      if (bits != nullptr) return with_opcodes(node, {scale});
      if (node.operands[0] != node.operands[1]) return with_opcodes(node, either_way(mul_floats));
      node.operands.pop_back();
      return with_opcodes(node, {square_floats});
    case ScalarFn::div: return with_opcodes(node, {div_floats, div_into_floats});
    case ScalarFn::min:
      return with_opcodes(node, has_bound ? Opcodes{at_most} : either_way(min_floats));
    case ScalarFn::max:
      return with_opcodes(node, has_bound ? Opcodes{at_least} : either_way(max_floats));
    case ScalarFn::equal: return with_opcodes(node, either_way(equal_floats));
    case ScalarFn::less: return with_opcodes(node, {less_floats, greater_floats});
    case ScalarFn::less_equal: return with_opcodes(node, {less_equal_floats, greater_equal_floats});
    default: return {};
  }
}

std::optional<RoutineNode> shift_node(RoutineNode node, ScalarFn fn, DType dtype) {
  const auto* count = std::get_if<uint32_t>(&node.operands.back());
  if (count == nullptr || *count >= 8 * size_of(dtype)) return {};
  node.shift = static_cast<uint8_t>(*count);
  node.operands.pop_back();
  if (fn == ScalarFn::shift_left) return with_opcodes(node, {Opcode::shift_left});
  return with_opcodes(node,
                      {is_signed_int(dtype) ? Opcode::shift_right : Opcode::shift_right_unsigned});
}

std::optional<RoutineNode> integer_node(const RoutineNode& node, ScalarFn fn, DType dtype,
                                        bool in_words) {
  using enum Opcode;
  // Words compare as signed numbers.
  const bool has_order = dtype != DType::u32;
  Opcodes opcodes{};
  if (fn == ScalarFn::neg) return with_opcodes(node, {sub_from}, 0);
  if (fn == ScalarFn::add) opcodes = either_way(add);
  if (fn == ScalarFn::sub) opcodes = {sub, sub_from};
  if (fn == ScalarFn::bit_and) opcodes = either_way(bit_and);
  if (fn == ScalarFn::bit_or) opcodes = either_way(bit_or);
  if (fn == ScalarFn::bit_xor) opcodes = either_way(bit_xor);
  if (fn == ScalarFn::equal) opcodes = either_way(equal);
  if (has_order && fn == ScalarFn::min) opcodes = either_way(min);
  if (has_order && fn == ScalarFn::max) opcodes = either_way(max);
  if (has_order && fn == ScalarFn::less) opcodes = {less, greater};
  if (has_order && fn == ScalarFn::less_equal) opcodes = {less_equal, greater_equal};
  if (in_words && fn == ScalarFn::mul) opcodes = either_way(mul);
  if (in_words && has_order && fn == ScalarFn::abs) opcodes = {abs};
  if (in_words && (fn == ScalarFn::shift_left || fn == ScalarFn::shift_right))
    return shift_node(node, fn, dtype);
  return opcodes[0] == end ? std::nullopt : with_opcodes(node, opcodes);
}

}  // namespace

std::optional<RoutineNode> node_for(const Program& program, Id id, int64_t lane_bytes) {
  const Instruction& instruction = program[id];
  if (!fits_lanes(instruction.type.dtype, lane_bytes)) return {};
  RoutineNode node{id};
  for (const Id operand : instruction.operands) {
    if (!fits_lanes(program[operand].type.dtype, lane_bytes)) return {};
    node.operands.push_back(quantity_of(program, operand));
  }
  const ScalarFn fn = instruction.as<prim::Pointwise>()->fn;
  const DType from = program[instruction.operands.back()].type.dtype;
  if (fn == ScalarFn::cast) return cast_node(node, from, instruction.type.dtype);
  if (fn == ScalarFn::select)
    return with_opcodes(node, {Opcode::select, Opcode::keep_if, Opcode::replace_if});
  return is_float(from) ? float_node(node, fn) : integer_node(node, fn, from, lane_bytes == 4);
}

std::optional<RoutineNode> fused_node_for(const Program& program, Id id,
                                          std::span<const Id> members, int64_t lane_bytes) {
  using enum Opcode;
  const Instruction& last = program[id];
  const auto is_member = [&](Id value) { return std::ranges::count(members, value) > 0; };
  const auto operands_of = [&](Id value, ScalarFn fn) {
    return is_member(value) && program[value].applies(fn) ? program[value].operands
                                                          : std::vector<Id>();
  };
  const auto node = [&](Opcodes opcodes, const std::vector<Id>& operands) {
    RoutineNode fused{.id = id, .opcodes = opcodes};
    for (const Id operand : operands) fused.operands.push_back(quantity_of(program, operand));
    return fused;
  };

  if (lane_bytes == 4 && last.applies(ScalarFn::add) && last.type.dtype == DType::f32) {
    const std::vector<Id> factors = operands_of(last.operands[1], ScalarFn::mul);
    if (factors.empty() || std::holds_alternative<Id>(quantity_of(program, factors[1]))) return {};
    const std::vector<Id> bytes = operands_of(factors[0], ScalarFn::cast);
    if (bytes.empty() || is_member(bytes[0]) || program[bytes[0]].type.dtype != DType::u8)
      return {};
    return node({add_scaled_u8}, {last.operands[0], bytes[0], factors[1]});
  }
  if (lane_bytes == 4) {
    if (!last.applies(ScalarFn::select)) return {};
    const std::vector<Id> sides = operands_of(last.operands[0], ScalarFn::less);
    if (sides.empty() || program[sides[0]].type.dtype != DType::f32) return {};
    const std::vector<Id> factors = operands_of(last.operands[1], ScalarFn::mul);
    if (!factors.empty() && factors[0] == sides[0] && last.operands[2] == sides[0] &&
        quantity_of(program, sides[1]) == Quantity(uint32_t{0}))
      return node({scale_negatives}, factors);
    return node({end, end, keep_if_less, replace_if_less},
                {sides[0], sides[1], last.operands[1], last.operands[2]});
  }
  if (last.applies(ScalarFn::select)) {
    const std::vector<Id> sides = operands_of(last.operands[0], ScalarFn::less);
    if (sides.empty() || std::holds_alternative<Id>(quantity_of(program, last.operands[1])) ||
        quantity_of(program, last.operands[2]) != Quantity(uint32_t{0}))
      return {};
    return node({mark_less, mark_greater}, {sides[0], sides[1], last.operands[1]});
  }
  // The formulas of ops::saturating_sub, ops::abs_diff and ops::saturating_add.
  if (!last.applies(ScalarFn::sub) && !last.applies(ScalarFn::add)) return {};
  const Id first = last.operands[0];
  const std::vector<Id> pair = operands_of(last.operands[1], ScalarFn::min);
  if (pair.empty()) return {};
  if (last.applies(ScalarFn::sub)) {
    if (pair[0] == first) return node({sub_saturated, sub_from_saturated}, pair);
    if (operands_of(first, ScalarFn::max) == pair) return node(either_way(distance), pair);
    return {};
  }
  const std::vector<Id> inverted = operands_of(pair[1], ScalarFn::bit_xor);
  if (inverted.empty() || inverted[0] != first ||
      quantity_of(program, inverted[1]) != Quantity(uint32_t{UINT8_MAX}))
    return {};
  return node(either_way(add_saturated), {first, pair[0]});
}

}  // namespace foveal::cpu
