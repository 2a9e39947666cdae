#include "backends/cpu/fusion.h"

#include <algorithm>
#include <cmath>

#include "backends/cpu/byte_operations.h"
#include "backends/cpu/kernels/epilogue.h"
#include "backends/cpu/target.h"
#include "ops/composites.h"
#include "passes/patterns.h"
#include "passes/rewriter.h"

namespace foveal::cpu {
namespace {

using Fn = ScalarFn;

/// What resizing kernels read and write besides float32.
bool is_pixel_type(DType dtype) {
  return dtype == DType::u8 || (dtype == DType::f16 && has_float16_casts());
}

class Fuser {
 public:
  Fuser(const Program& program, bool folds_constants)
      : program_(program),
        uses_(count_uses(program)),
        last_user_(program.size(), -1),
        is_free_(program.size()) {
    for (Id id = 0; id < program.size(); ++id) {
      const Instruction& instruction = program[id];
      if (uses_[id] == 0) continue;
      for (const Id operand : instruction.operands) last_user_[operand] = id;
      is_free_[id] = instruction.as<prim::Input>() == nullptr &&
                     instruction.as<prim::Constant>() == nullptr &&
                     !(folds_constants && instruction.is_constant);
    }
    for (const Id id : program.outputs()) last_user_[id] = -1;
  }

  std::vector<Group> groups() {
    // From the end, so that of two products that meet in a sum, the later one takes the sum.
    // Products of bytes go first, as they take other composites in.
    std::vector<Group> groups;
    for (const bool only_bytes : {true, false}) {
      for (Id id = program_.size() - 1; id >= 0; --id) {
        if (is_free_[id] && (only_bytes ? program_[id].as_composite<ByteProduct>() != nullptr
                                        : program_[id].as<prim::Pointwise>() == nullptr))
          groups.push_back(headed_by(id));
      }
    }
    for (Group& group : groups) absorb_terms(group);
    for (Id id = program_.size() - 1; id >= 0; --id) {
      if (is_free_[id]) groups.push_back(pointwise_ending_at(id));
    }
    std::ranges::sort(groups, {}, &Group::root);
    return groups;
  }

 private:
  void claim(Group& group, Id id) {
    group.members.push_back(id);
    is_free_[id] = false;
  }

  std::optional<float> literal(Id id) const {
    const auto value = static_cast<float>(program_[id].literal().value_or(NAN));
    return std::isnan(value) ? std::nullopt : std::optional(value);
  }

  /// The last instruction to use the group's value, if it is free, keeps its type and is one of
  /// exactly `uses`.
  const Instruction* follower(const Group& group, int uses = 1) const {
    const Id user = last_user_[group.root()];
    if (user < 0 || !is_free_[user] || uses_[group.root()] != uses) return nullptr;
    return program_[user].type == program_[group.root()].type ? &program_[user] : nullptr;
  }

  /// Claims the follower if it is fn(root, other) and `accepts(other)`, and gives that other.
  template <class Predicate>
  std::optional<Id> absorb(Group& group, Fn fn, const Predicate& accepts) {
    const Instruction* next = follower(group);
    if (next == nullptr || !next->applies(fn)) return {};
    const Id other = next->operands[next->operands[0] == group.root() ? 1 : 0];
    if (!accepts(other)) return {};
    claim(group, last_user_[group.root()]);
    return other;
  }

  Group headed_by(Id head) {
    const Instruction& instruction = program_[head];
    Group group;
    claim(group, head);
    if (const auto axis = resized_axis(program_, instruction)) {
      absorb_resizing(group, *axis);
    } else if (instruction.as<prim::Gather>() != nullptr) {
      absorb_byte_indices(group);
    }
    const Shape& shape = instruction.type.shape;
    const auto per_channel = [&](Id id) { return is_per_channel(program_[id].type.shape, shape); };
    if (instruction.as_composite<ByteProduct>() != nullptr) {
      group.integer_bias = absorb(group, Fn::add, per_channel);
      absorb_rescaling(group);
    }
    if (program_[group.root()].type.dtype != DType::f32) return group;

    if (instruction.as<prim::Conv>() != nullptr || instruction.as<prim::Dot>() != nullptr ||
        group.scales) {
      group.bias = absorb(group, Fn::add, per_channel);
      group.residual =
          absorb(group, Fn::add, [&](Id id) { return program_[id].type.shape == shape; });
      absorb_activation(group);
    } else if (const auto* p = instruction.as_composite<ops::Normalize>();
               p != nullptr && p->axes.size() == 1) {
      group.scales = absorb(group, Fn::mul, per_channel);
      group.bias = absorb(group, Fn::add, per_channel);
    }
    return group;
  }

  /// Takes int32 sums to bytes, or to scaled floats.
  void absorb_rescaling(Group& group) {
    const auto sole_user = [this](Id id) {
      const Id user = last_user_[id];
      return user >= 0 && uses_[id] == 1 && is_free_[user] ? &program_[user] : nullptr;
    };
    const Instruction* next = sole_user(group.root());
    if (next == nullptr) return;
    const Id next_id = last_user_[group.root()];
    const Instruction* after = sole_user(next_id);
    if (next->as_composite<ops::TfliteRescale>() != nullptr) {
      group.rescale = next_id;
      claim(group, next_id);
    } else if (next->as_composite<ops::Rescale>() != nullptr) {
      group.rescale = next_id;
      claim(group, next_id);
      if (after != nullptr && after->as_composite<ByteAddition>() != nullptr)
        claim(group, last_user_[next_id]);
    } else if (next->applies(Fn::cast) && next->type.dtype == DType::f32 && after != nullptr &&
               after->applies(Fn::mul) && after->type == next->type) {
      const Id scales = after->operands[after->operands[0] == next_id ? 1 : 0];
      if (!is_per_channel(program_[scales].type.shape, next->type.shape)) return;
      group.scales = scales;
      claim(group, next_id);
      claim(group, last_user_[next_id]);
    }
  }

  bool is_private(Id id) const { return is_free_[id] && uses_[id] == 1; }

  void absorb_resizing(Group& group, int axis) {
    const Id outer = group.head();
    Id first = program_[outer].operands[0];
    const auto inner_axis = resized_axis(program_, program_[first]);
    if (is_private(first) && inner_axis && std::abs(*inner_axis - axis) == 1) {
      claim(group, first);
      first = program_[first].operands[0];
    } else if (program_[outer].as<prim::Gather>() != nullptr) {
      return;
    }
    group.resizes = true;
    if (program_[outer].type.dtype == DType::f32) {
      if (is_private(first) && program_[first].applies(Fn::cast) &&
          is_pixel_type(program_[program_[first].operands[0]].type.dtype))
        claim(group, first);
      for (const Id id : narrowing_of(outer)) claim(group, id);
    }
    std::ranges::sort(group.members);
  }

  /// The instructions that alone use the floats, if they make pixels of them.
  std::vector<Id> narrowing_of(Id floats) const {
    constexpr size_t longest = 4;
    std::vector<Id> steps;
    for (Id id = floats; steps.size() < longest && uses_[id] == 1;) {
      id = last_user_[id];
      if (id < 0 || !is_free_[id]) break;
      steps.push_back(id);
      const DType dtype = program_[id].type.dtype;
      const bool halves =
          steps.size() == 1 && program_[id].applies(Fn::cast) && dtype == DType::f16;
      if (halves ? is_pixel_type(dtype) : rounding_to_bytes(program_, id) == steps) return steps;
    }
    return {};
  }

  /// A table of 256 bytes is read at bytes. Negative ones count from its end, as they wrap.
  void absorb_byte_indices(Group& group) {
    const Type& table = program_[program_[group.head()].operands[0]].type;
    const Id indices = program_[group.head()].operands[1];
    if (table.shape != Shape{256} || size_of(table.dtype) != 1 || !is_private(indices) ||
        !program_[indices].applies(Fn::cast))
      return;
    const DType narrow = program_[program_[indices].operands[0]].type.dtype;
    if (narrow != DType::u8 && narrow != DType::i8) return;
    claim(group, indices);
    std::ranges::sort(group.members);
  }

  void absorb_activation(Group& group) {
    const auto is_literal = [this](Id id) { return literal(id).has_value(); };
    if (const auto bound = absorb(group, Fn::max, is_literal)) group.low = *literal(*bound);
    if (const auto bound = absorb(group, Fn::min, is_literal)) group.high = *literal(*bound);
    const Instruction* next = follower(group);
    const auto* pointwise = next != nullptr ? next->as<prim::Pointwise>() : nullptr;
    if (pointwise != nullptr && is_activation(pointwise->fn)) {
      group.function = pointwise->fn;
      claim(group, last_user_[group.root()]);
    } else {
      absorb_slopes(group);
    }
  }

  /// where(x < 0, x * slopes, x)
  void absorb_slopes(Group& group) {
    const Id x = group.root();
    const Instruction* select = follower(group, 3);
    if (select == nullptr || !select->applies(Fn::select) || select->operands[2] != x) return;
    const Id test = select->operands[0];
    const Id scaled = select->operands[1];
    const auto is_of_x = [&](Id id, Fn fn) {
      return is_private(id) && program_[id].applies(fn) && program_[id].operands[0] == x;
    };
    if (!is_of_x(test, Fn::less) || !is_of_x(scaled, Fn::mul)) return;
    const Id slopes = program_[scaled].operands[1];
    if (literal(program_[test].operands[1]) != 0.0F ||
        !is_per_channel(program_[slopes].type.shape, select->type.shape))
      return;
    group.slopes = slopes;
    for (const Id id : {std::min(test, scaled), std::max(test, scaled), last_user_[x]})
      claim(group, id);
  }

  /// A large reduction computes its terms as it goes.
  void absorb_terms(Group& group) {
    constexpr int64_t least_terms = 32 << 10;
    constexpr int64_t widest_row = 256;
    const Instruction& head = program_[group.head()];
    const auto* reduce = head.as<prim::Reduce>();
    if (reduce == nullptr) return;
    const Id terms = head.operands[0];
    const Shape& shape = program_[terms].type.shape;
    const int64_t row =
        shape.slice(static_cast<int>(reduce->axes.back()) + 1, shape.size()).product();
    const int64_t rows = shape.permuted(reduce->axes).product();
    if (!is_private(terms) || shape.product() < least_terms ||
        (row > 1 && (row > widest_row || row * rows < least_terms)))
      return;
    const std::vector<Id> before = pointwise_ending_at(terms).members;
    group.members.insert(group.members.begin(), before.begin(), before.end());
  }

  /// Grows backwards over the pointwise values of the same shape that nothing else uses.
  Group pointwise_ending_at(Id root) {
    Group group;
    claim(group, root);
    std::vector<Id> read;
    for (size_t next = 0; next < group.members.size(); ++next) {
      for (const Id operand : program_[group.members[next]].operands) {
        read.push_back(operand);
        if (is_free_[operand] && group.members.size() < most_pointwise_members &&
            program_[operand].type.shape == program_[root].type.shape &&
            std::ranges::count(read, operand) == uses_[operand]) {
          claim(group, operand);
        }
      }
    }
    std::ranges::sort(group.members);
    return group;
  }

  const Program& program_;
  std::vector<int> uses_;
  std::vector<Id> last_user_;  // None for an output.
  std::vector<bool> is_free_;
};

}  // namespace

std::vector<Group> find_groups(const Program& program, bool folds_constants) {
  return Fuser(program, folds_constants).groups();
}

std::vector<Id> rounding_to_bytes(const Program& program, Id cast) {
  if (program[cast].type.dtype != DType::u8) return {};
  std::vector<Id> steps{cast};
  for (const Fn fn : {Fn::cast, Fn::min, Fn::max, Fn::round}) {
    const Instruction& step = program[steps.front()];
    if (!step.applies(fn)) return {};
    if (fn == Fn::round) return step.type.dtype == DType::f32 ? steps : std::vector<Id>();
    if (fn != Fn::cast && program[step.operands[1]].literal() != (fn == Fn::min ? UINT8_MAX : 0))
      return {};
    steps.insert(steps.begin(), step.operands[0]);
  }
  return {};
}

std::optional<int> resized_axis(const Program& program, const Instruction& instruction) {
  if (const auto* resample = instruction.as_composite<ops::Resample>()) return resample->axis;
  const auto* gather = instruction.as<prim::Gather>();
  if (gather == nullptr) return {};
  const auto& [dtype, shape] = instruction.type;
  const bool has_small_pixels =
      is_pixel_type(dtype) && (shape.back() <= 4 || gather->axis >= shape.size() - 2);
  if (dtype != DType::f32 && !has_small_pixels) return {};
  const Instruction& indices = program[instruction.operands[1]];
  if (indices.as<prim::Constant>() == nullptr || indices.type.shape.size() != 1) return {};
  return gather->axis;
}

}  // namespace foveal::cpu
