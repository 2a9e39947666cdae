#include "passes/recompute.h"

#include <algorithm>

#include "ir/layout.h"
#include "ops/backward.h"
#include "ops/batch_statistics.h"
#include "ops/composites.h"
#include "ops/markers.h"
#include "passes/rewriter.h"

namespace foveal {
namespace {

class Economizer {
 public:
  Economizer(const Program& source, Id first_backward)
      : source_(source),
        first_backward_(first_backward),
        uses_(count_uses(source)),
        parents_(first_backward),
        copies_(source.size()),
        repeats_(first_backward) {
    find_parents();
  }

  Program finish() {
    for (const Id id : source_.inputs()) copies_[id] = target_.input(source_[id].type);
    std::vector<Id> late;
    for (Id id = 0; id < source_.size(); ++id) {
      if (uses_[id] == 0 || copies_[id]) continue;
      const auto is_made = [this](Id operand) { return static_cast<bool>(copies_[operand]); };
      if (can_wait(id) || !std::ranges::all_of(source_[id].operands, is_made)) {
        late.push_back(id);
      } else {
        copy(id);
      }
    }
    for (const Id id : late) copy(id);
    std::vector<Value> outputs;
    for (const Id id : source_.outputs()) outputs.push_back(copies_[id]);
    target_.set_outputs(outputs);
    return std::move(target_);
  }

 private:
  static constexpr int most_repeated_steps = 8;
  static constexpr int64_t least_bytes = 64 << 10;

  bool is_cheap(Id id) const {
    const Instruction& work = source_[id];
    // The product that widens a transformer's rows makes most of its activations with little work.
    constexpr int64_t widening = 4;
    if (work.as<prim::Dot>() != nullptr) {
      const Shape& weights = source_[work.operands[1]].type.shape;
      return weights.size() == 2 && weights[1] >= widening * weights[0];
    }
    return is_view(work) || work.as<prim::Pointwise>() != nullptr ||
           work.as_composite<ops::Normalize>() != nullptr ||
           work.as_composite<ops::BatchNorm>() != nullptr;
  }

  /// The one operand that takes memory to keep, if there is just one.
  std::optional<Id> sole_large_operand(Id id) const {
    if (source_[id].as<prim::Dot>() != nullptr) return source_[id].operands[0];
    std::optional<Id> found;
    for (const Id operand : source_[id].operands) {
      if (source_[operand].is_constant ||
          4 * source_[operand].type.size() < source_[id].type.size())
        continue;
      if (found && found != operand) return {};
      found = operand;
    }
    return found;
  }

  void find_parents() {
    std::vector<bool> is_kept(first_backward_);
    for (Id id = first_backward_; id < source_.size(); ++id) {
      for (const Id operand : source_[id].operands) {
        if (uses_[id] > 0 && operand < first_backward_) is_kept[operand] = true;
      }
    }
    for (Id id = first_backward_ - 1; id >= 0; --id) {
      if (is_kept[id] && is_view(source_[id])) is_kept[source_[id].operands[0]] = true;
    }
    std::vector<int> steps(first_backward_);
    for (Id id = 0; id < first_backward_; ++id) {
      if (!is_cheap(id) || source_[id].type.bytes() < least_bytes) continue;
      const std::optional<Id> parent = sole_large_operand(id);
      if (!parent || steps[*parent] >= most_repeated_steps) continue;
      // A view of what is kept costs nothing as it is.
      if (parents_[*parent] || (is_kept[*parent] && !is_view(source_[id]))) {
        parents_[id] = parent;
        steps[id] = steps[*parent] + 1;
      }
    }
  }

  bool can_wait(Id id) const {
    if (source_[id].as_composite<ops::WeightGradient>() == nullptr) return false;
    int64_t held = 0;
    for (const Id operand : source_[id].operands) held += source_[operand].type.bytes();
    return held < source_[id].type.bytes();
  }

  void copy(Id id) {
    std::vector<Value> operands;
    for (const Id operand : source_[id].operands) {
      const bool is_repeated =
          id >= first_backward_ && operand < first_backward_ && parents_[operand];
      operands.push_back(is_repeated ? repeated(operand) : copies_[operand]);
    }
    target_.set_origin(source_[id].origin);
    copies_[id] = target_.add(source_[id], operands);
  }

  Value repeated(Id id) {
    if (repeats_[id]) return repeats_[id];
    if (!parents_[id]) return repeats_[id] = ops::again(copies_[id]);
    std::vector<Value> operands;
    for (const Id operand : source_[id].operands)
      operands.push_back(operand == parents_[id] ? repeated(operand) : copies_[operand]);
    target_.set_origin(source_[id].origin);
    return repeats_[id] = target_.add(source_[id], operands);
  }

  const Program& source_;
  Id first_backward_;
  std::vector<int> uses_;
  /// For a forward value that can be computed again, the operand to start from.
  std::vector<std::optional<Id>> parents_;
  Program target_;
  std::vector<Value> copies_;
  std::vector<Value> repeats_;
};

}  // namespace

Program economize_backward(const Program& program, Id first_backward) {
  return Economizer(program, first_backward).finish();
}

}  // namespace foveal
