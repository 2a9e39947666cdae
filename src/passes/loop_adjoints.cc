#include "passes/loop_adjoints.h"

#include <algorithm>

#include "ir/host_work.h"
#include "ir/replay.h"
#include "ops/arithmetic.h"
#include "ops/movement.h"
#include "passes/rewriter.h"

namespace foveal {
namespace {

class LoopReverser {
 public:
  LoopReverser(Value looped, std::span<const Value> cotangents, FunctionRef<bool(int)> varies)
      : looped_(looped),
        loop_(*looped->as<prim::Loop>()),
        body_(*loop_.body),
        cotangents_(cotangents) {
    const std::vector<int> uses = count_uses(body_);
    for (int index = 0; index < std::ssize(looped->operands); ++index) {
      const bool is_carried = index < loop_.carried;
      if (!is_float(looped.operand(index).dtype()) || !(is_carried || varies(index))) continue;
      const std::optional<Id> element = is_carried ? std::nullopt : element_of(index, uses);
      variables_.push_back(
          {index, element.value_or(body_.inputs()[1 + index]), element.has_value()});
    }
  }

  std::vector<Value> reverse(PullBack pull_back) const {
    const LoopResults forward = run_again();
    std::vector<Value> initial;
    for (const Variable& variable : variables_) {
      const Value given =
          variable.operand < loop_.carried ? cotangents_[1 + variable.operand] : Value();
      if (!variable.is_element) initial.push_back(given ? given : zeros_for(variable));
    }
    const LoopResults backward =
        loop(looped_.program(), loop_.max_trips, initial, [&](Value count, auto carried) {
          return undo_trip(forward, static_cast<double>(loop_.max_trips - 1) - count, carried,
                           pull_back);
        });

    std::vector<Value> shares(looped_->operands.size());
    for (size_t carried = 0, stacked = 0; const Variable& variable : variables_) {
      shares[variable.operand] = variable.is_element ? ops::flip(backward.stacked[stacked++], {0})
                                                     : backward.carried[carried++];
    }
    return shares;
  }

 private:
  /// A value of the body that the trips are differentiated by.
  struct Variable {
    int operand;
    Id id;
    /// It is the trip's own element of that operand, so its gradients are stacked, not summed.
    bool is_element;
  };

  /// If the body only gathers that operand at the trip's number: the gather.
  std::optional<Id> element_of(int operand, const std::vector<int>& uses) const {
    const Id sequence = body_.inputs()[1 + operand];
    for (Id id = sequence; id < body_.size() && uses[sequence] == 1; ++id) {
      const auto* gather = body_[id].as<prim::Gather>();
      if (gather != nullptr && gather->axis == 0 && uses[id] > 0 &&
          body_[id].operands == std::vector{sequence, body_.inputs()[0]} &&
          body_[sequence].type.shape[0] == loop_.max_trips) {
        return id;
      }
    }
    return {};
  }

  Value zeros_for(const Variable& variable) const {
    const Type& type = body_[variable.id].type;
    return ops::full(looped_.program(), {info(type.dtype).compute, type.shape}, 0);
  }

  /// What the body takes on a trip.
  Bindings inputs_for(Value trip, std::span<const Value> carried) const {
    Bindings inputs{{body_.inputs()[0], trip}};
    for (int index = 0; index < std::ssize(looped_->operands); ++index) {
      inputs[body_.inputs()[1 + index]] =
          index < loop_.carried ? carried[index] : looped_.operand(index);
    }
    return inputs;
  }

  LoopResults run_again() const {
    std::vector<Value> initial(loop_.carried);
    for (int index = 0; index < loop_.carried; ++index) initial[index] = looped_.operand(index);
    return loop(looped_.program(), loop_.max_trips, initial, [&](Value trip, auto carried) {
      const std::vector<Value> outputs = replay(body_, trip.program(), inputs_for(trip, carried));
      return LoopStep{outputs[0],
                      {outputs.begin() + 1, outputs.begin() + 1 + loop_.carried},
                      {carried.begin(), carried.end()}};
    });
  }

  /// `sums` are the cotangents of the carried floats, then the sums for the other variables.
  LoopStep undo_trip(const LoopResults& forward, Value trip, std::span<const Value> sums,
                     PullBack pull_back) const {
    std::vector<Value> started;
    for (const Value stack : forward.stacked) started.push_back(gather(stack, trip, 0));
    Bindings inputs = inputs_for(trip, started);
    std::vector<Value> point, cotangents;
    std::vector<size_t> reached;
    for (const Variable& variable : variables_) {
      point.push_back(variable.is_element ? gather(looped_.operand(variable.operand), trip, 0)
                                          : inputs[variable.id]);
      if (variable.operand >= loop_.carried) continue;
      cotangents.push_back(sums[reached.size()]);
      reached.push_back(1 + variable.operand);
    }
    for (size_t result = 1 + loop_.carried; result < cotangents_.size(); ++result) {
      if (!cotangents_[result]) continue;
      cotangents.push_back(gather(cotangents_[result], trip, 0));
      reached.push_back(result);
    }
    const auto one_trip = [&](Program& into, std::span<const Value> variables) {
      for (size_t i = 0; i < variables.size(); ++i) inputs[variables_[i].id] = variables[i];
      const std::vector<Value> outputs = replay(body_, into, inputs);
      std::vector<Value> results;
      for (const size_t result : reached) results.push_back(outputs[result]);
      return results;
    };
    const std::vector<Value> shares = pull_back(trip.program(), one_trip, point, cotangents);

    const bool may_stop = body_[body_.outputs()[0]].as<prim::Constant>() == nullptr ||
                          body_[body_.outputs()[0]].as<prim::Constant>()->tensor.to_ints()[0] == 0;
    const auto if_made = [&](Value made, const Term& otherwise) {
      return may_stop ? ops::where(trip < forward.trips, made, otherwise) : made;
    };
    LoopStep step;
    for (size_t i = 0; i < shares.size(); ++i) {
      if (variables_[i].is_element) {
        step.emitted.push_back(if_made(shares[i], 0));
        continue;
      }
      const Value sum = sums[step.carried.size()];
      step.carried.push_back(
          if_made(variables_[i].operand < loop_.carried ? shares[i] : sum + shares[i], sum));
    }
    return step;
  }

  Value looped_;
  const prim::Loop& loop_;
  const Program& body_;
  std::span<const Value> cotangents_;
  std::vector<Variable> variables_;  // In the order of the operands.
};

}  // namespace

std::optional<std::vector<Value>> loop_adjoints(Value looped, std::span<const Value> cotangents,
                                                FunctionRef<bool(int)> varies, PullBack pull_back) {
  constexpr int64_t most_trips = 1 << 20;
  const prim::Loop& loop = *looped->as<prim::Loop>();
  if (loop.max_trips == 0 || loop.max_trips > most_trips || calls_host(*loop.body)) return {};
  for (int index = 0; index < std::ssize(looped->operands); ++index) {
    if (varies(index) && !is_float(looped.operand(index).dtype())) return {};
  }
  return LoopReverser(looped, cotangents, varies).reverse(pull_back);
}

}  // namespace foveal
