#include "backends/loops/fusion.h"

#include <algorithm>
#include <optional>
#include <set>

#include "backends/loops/spelling.h"
#include "ir/layout.h"
#include "ops/composites.h"
#include "passes/rewriter.h"

namespace foveal::loops {
namespace {

using Role = Fusion::Role;

/// Bounds the printer's recursion, and the branches in one loop.
constexpr int deepest_chain = 96;
constexpr size_t most_inlined_parts = 4;

template <class... Primitives>
bool is_any_of(const Instruction& instruction) {
  return ((instruction.as<Primitives>() != nullptr) || ...);
}

bool can_inline(const Instruction& instruction) {
  if (instruction.as<prim::Concat>() != nullptr) return !has_many_parts(instruction);
  return is_view(instruction) || is_elementwise(instruction) ||
         is_any_of<prim::Iota, prim::Pad, prim::Gather, prim::Reduce>(instruction);
}

bool can_inline_operands(const Instruction& instruction) {
  return can_inline(instruction) ||
         is_any_of<prim::Concat, prim::Scatter, prim::Cumulative>(instruction);
}

/// A constant that takes less room as its formula than folded.
bool is_formula(const Program& program, Id id) {
  for (; is_view(program[id]); id = program[id].operands[0]) {
    if (program[id].as<prim::Broadcast>() != nullptr) return true;
  }
  return program[id].as<prim::Iota>() != nullptr;
}

/// A cast to a wider type, then perhaps an offset and a scale.
bool is_widening(const Program& program, Id id) {
  for (const ScalarFn fn : {ScalarFn::mul, ScalarFn::sub}) {
    const Instruction& step = program[id];
    if (step.applies(fn) && program[step.operands[1]].is_constant) id = step.operands[0];
  }
  const Instruction& cast = program[id];
  return cast.applies(ScalarFn::cast) &&
         size_of(program[cast.operands[0]].type.dtype) < size_of(cast.type.dtype);
}

/// Cheaper to compute at each read than to store.
bool is_free(const Program& program, Id id) {
  return is_view(program[id]) || is_any_of<prim::Iota, prim::Pad>(program[id]) ||
         is_widening(program, id);
}

/// For each product, the last of the narrowest values that follow from it and from constants alone.
/// If the product cannot join a later step, that is the value to store.
std::vector<std::optional<Id>> products_by_tail(const Program& program, const FusionRules& rules) {
  const std::vector<int> uses = count_uses(program);
  std::vector<Id> reader(program.size(), -1);
  for (Id id = 0; id < program.size(); ++id) {
    if (uses[id] == 0) continue;
    for (const Id operand : program[id].operands) reader[operand] = id;
  }
  const auto continues = [&](Id id) {
    if (uses[id] != 1 || reader[id] < 0) return false;
    const Instruction& next = program[reader[id]];
    const auto is_known = [&](Id operand) { return operand == id || program[operand].is_constant; };
    return (is_elementwise(next) || next.as<prim::Reshape>() != nullptr) &&
           next.type.size() == program[id].type.size() &&
           std::ranges::all_of(next.operands, is_known);
  };
  std::vector<std::optional<Id>> products(program.size());
  for (Id id = 0; id < program.size(); ++id) {
    if (uses[id] == 0 || program[id].is_constant || !rules.reading(program[id])) continue;
    Id tail = id;
    for (Id at = id, length = 0; continues(at) && length < deepest_chain / 2; ++length) {
      at = reader[at];
      if (program[at].type.bytes() <= program[tail].type.bytes()) tail = at;
    }
    products[tail] = id;
  }
  return products;
}

/// The values to store, so that no step can need more arrays than the rules allow.
std::vector<bool> cuts_for_arrays(const Program& program, const FusionRules& rules) {
  std::vector<bool> is_cut(program.size());
  if (rules.most_arrays == 0) return is_cut;
  std::vector<std::set<Id>> arrays(program.size());
  for (Id id = 0; id < program.size(); ++id) {
    const Instruction& instruction = program[id];
    std::set<Id>& behind = arrays[id];
    if (!instruction.is_constant) {
      // A gather reports to an array of its own.
      if (instruction.as<prim::Gather>() != nullptr) behind.insert(id);
      for (const Id operand : instruction.operands)
        behind.insert(arrays[operand].begin(), arrays[operand].end());
    }
    if (behind.size() > rules.most_arrays && !has_many_parts(instruction)) {
      behind = {id};
      for (const Id operand : instruction.operands) {
        is_cut[operand] = true;
        arrays[operand] = {operand};
        behind.insert(operand);
      }
    }
    if (behind.empty() || !can_inline(instruction) || rules.reading(instruction)) behind = {id};
  }
  return is_cut;
}

/// How a value is read. Reads in one *frame* are at the same position in the same loop, and so
/// share their work. The frame of a step's own elements is that step's id; all others are negative.
struct Reads {
  std::optional<Id> frame;
  bool is_repeated = false;
  bool needs_memory = false;
  bool may_repeat = true;
  int depth = 0;

  void add(const Reads& other) {
    is_repeated |= other.is_repeated || (frame && frame != other.frame);
    needs_memory |= other.needs_memory;
    may_repeat &= other.may_repeat;
    depth = std::max(depth, other.depth);
    frame = other.frame;
  }
};

class Fuser {
 public:
  Fuser(const Program& program, const FusionRules& rules)
      : program_(program),
        rules_(rules),
        tails_(products_by_tail(program, rules)),
        is_cut_(cuts_for_arrays(program, rules)),
        reads_(program.size()),
        fusion_{std::vector(program.size(), Role::unused), {}} {}

  Fusion run() && {
    for (const Id id : program_.outputs()) reads_[id] = {.frame = id, .needs_memory = true};
    for (Id id = program_.size() - 1; id >= 0; --id) {
      if (!reads_[id].frame) continue;
      const Role role = fusion_.roles[id] = role_of(id);
      if (role == Role::constant) continue;
      if (role == Role::stored) reads_[id] = {.frame = id, .may_repeat = false};
      if (tails_[id]) {
        fusion_.products[*reads_[id].frame] = *tails_[id];
        reads_[id].depth = 0;
      }
      read_operands(id);
    }
    return std::move(fusion_);
  }

 private:
  bool saves_memory(Id id) const {
    return std::ranges::count(rules_.saves_memory, program_[id].origin) > 0;
  }

  Role role_of(Id id) const {
    const Instruction& instruction = program_[id];
    const Reads& reads = reads_[id];
    const bool may_inline = !reads.needs_memory && !is_cut_[id] && reads.depth < deepest_chain;
    if (instruction.is_constant) {
      return may_inline && is_formula(program_, id) ? Role::inlined : Role::constant;
    }
    if (is_any_of<prim::Input, prim::Result>(instruction)) return Role::given;
    const bool leaves_node = saves_memory(id) && !reads.may_repeat && reads.is_repeated;
    if (!may_inline || leaves_node) return Role::stored;
    const Id frame = reads.frame.value_or(-1);
    const auto finished = fusion_.products.find(frame);
    const bool has_product = finished != fusion_.products.end();
    bool is_inlined =
        can_inline(instruction) && !rules_.reading(instruction) &&
        (!reads.is_repeated || is_free(program_, id) || (reads.may_repeat && saves_memory(id)));
    if (tails_[id]) is_inlined = !reads.is_repeated && frame >= 0 && !has_product;
    if (has_product && finished->second == id) is_inlined = true;
    return is_inlined ? Role::inlined : Role::stored;
  }

  void read_operands(Id id) {
    const Instruction& instruction = program_[id];
    const bool keeps_positions =
        is_elementwise(instruction) || instruction.as<prim::Reshape>() != nullptr;
    const std::optional<Reading> reading = rules_.reading(instruction);
    for (int slot = 0; const Id operand : instruction.operands) {
      const bool is_padded = instruction.as<prim::Pad>() != nullptr && slot++ == 0;
      const bool is_spread = program_[operand].type.size() < instruction.type.size() &&
                             !is_padded && instruction.as<prim::Concat>() == nullptr;
      Reads reads = reads_[id];
      if (!keeps_positions || is_spread) reads.frame = --last_frame_;
      reads.is_repeated |= is_spread || reading == Reading::often;
      reads.needs_memory = !reading && !can_inline_operands(instruction);
      if (!is_free(program_, id)) reads.may_repeat = saves_memory(id);
      ++reads.depth;
      reads_[operand].add(reads);
    }
  }

  const Program& program_;
  const FusionRules& rules_;
  std::vector<std::optional<Id>> tails_;
  std::vector<bool> is_cut_;
  std::vector<Reads> reads_;
  Fusion fusion_;
  Id last_frame_ = -1;
};

}  // namespace

bool is_elementwise(const Instruction& instruction) {
  return instruction.as<prim::Pointwise>() != nullptr ||
         instruction.as_composite<ScalarComposite>() != nullptr;
}

bool has_many_parts(const Instruction& instruction) {
  return instruction.as<prim::Concat>() != nullptr &&
         instruction.operands.size() > most_inlined_parts;
}

bool is_product(const Instruction& instruction) {
  return is_any_of<prim::Conv, prim::Dot>(instruction) ||
         instruction.as_composite<ops::Pool>() != nullptr;
}

Fusion fuse(const Program& program, const FusionRules& rules) {
  return Fuser(program, rules).run();
}

}  // namespace foveal::loops
