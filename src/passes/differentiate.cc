#include "passes/differentiate.h"

#include <fmt/format.h>

#include <algorithm>
#include <optional>
#include <set>
#include <string>
#include <utility>

#include "ops/arithmetic.h"
#include "ops/movement.h"
#include "passes/adjoints.h"
#include "passes/composite_adjoints.h"
#include "passes/derivatives.h"
#include "passes/loop_adjoints.h"
#include "passes/patterns.h"

namespace foveal {
namespace {

/// A function, traced in a program of its own. In the outer one, equal values would be shared and
/// constants folded, and a variable could not be told from what else has its value.
class Trace final : DataSource {
 public:
  Trace(Program& outer, std::span<const Value> point) : outer_(outer), body_(&outer) {
    body_.set_origin(outer.origin());
    body_.set_data_source(this);
    for (const Value value : point) {
      variables_.push_back(body_.input(value.type()));
      copies_.push_back(value);
    }
  }

  Program& body() { return body_; }
  std::span<const Value> variables() const { return variables_; }
  /// The values whose numbers the function asked for, each with the node that asked.
  const std::vector<std::pair<Id, const std::string*>>& fetches() const { return fetches_; }

  /// A value of the body at the point. What the outer program computes already is shared.
  Value in_outer(Id wanted) {
    const std::string* origin = outer_.origin();
    std::vector<Value> operands;
    for (Id id = static_cast<Id>(copies_.size()); id < body_.size(); ++id) {
      if (body_[id].as<prim::Input>() != nullptr) {
        copies_.push_back(body_.captures()[captures_copied_++]);
        continue;
      }
      operands.clear();
      for (const Id operand : body_[id].operands) operands.push_back(copies_[operand]);
      outer_.set_origin(body_[id].origin);
      copies_.push_back(rebuild(outer_, body_[id], operands));
    }
    outer_.set_origin(origin);
    return copies_[wanted];
  }

 private:
  Tensor fetch(Id id) override {
    fetches_.emplace_back(id, body_.origin());
    return in_outer(id).fetch();
  }
  int64_t fetch_extent(Id id, int64_t most) override { return in_outer(id).fetch_extent(most); }

  Program& outer_;
  Program body_;
  std::vector<Value> variables_;
  std::vector<Value> copies_;
  size_t captures_copied_ = 0;
  std::vector<std::pair<Id, const std::string*>> fetches_;
};

std::string describe(std::string_view work, const std::string* origin) {
  return origin != nullptr ? fmt::format("{} in {}", work, *origin) : std::string(work);
}

/// Whether small changes of the operands leave the result as it is.
bool is_discrete(Value value) {
  if (const auto* pointwise = value->as<prim::Pointwise>()) {
    if (is_stepwise(pointwise->fn)) return true;
  }
  if (is_float(value.dtype()) || !value->results.empty()) return false;
  if (value->as<prim::Result>() != nullptr) return true;
  // The bits of a float are not discrete, since they may become a float again.
  return value->as<prim::Bitcast>() == nullptr && std::ranges::any_of(value->operands, [&](Id id) {
           return is_float(value.program()[id].type.dtype);
         });
}

std::vector<Value> pull_back(Program& program, Differentiable function,
                             std::span<const Value> point, std::span<const Value> cotangents,
                             std::set<std::string>& missing);

/// One pass from the results of a program back to its variables. Cotangents are in the types that
/// arithmetic runs in, so narrow floats are rounded once, at the end.
class Sweep {
 public:
  Sweep(Program& body, std::span<const Value> variables, std::set<std::string>& missing)
      : body_(body), missing_(missing), varying_(body.size()), cotangents_(body.size()) {
    for (const Value variable : variables) varying_[variable.id()] = variable.dtype();
    for (Id id = 0; id < body.size(); ++id) {
      const Value value = body.value(id);
      const auto source =
          std::ranges::find_if(value->operands, [this](Id operand) { return varies(operand); });
      if (source == value->operands.end() || is_discrete(value)) continue;
      varying_[id] = is_float(value.dtype()) ? value.dtype() : varying_[*source];
    }
  }

  void add(Value value, Value cotangent) {
    if (!varies(value.id())) return;
    Value& total = cotangents_[value.id()];
    total = total ? total + cotangent : cotangent;
  }

  void run() {
    for (Id id = static_cast<Id>(varying_.size()) - 1; id >= 0; --id) {
      const Value value = body_.value(id);
      if (!varies(id) || value->as<prim::Result>() != nullptr) continue;
      const std::vector<Value> results = body_.results(value);
      if (std::ranges::none_of(results, [this](Value result) { return is_reached(result); }))
        continue;
      body_.set_origin(value->origin);
      if (const auto* call = value->as<prim::Call>()) {
        visit_call(value, *call->composite, results);
      } else if (value->as<prim::Loop>() == nullptr || !try_loop(value, results)) {
        visit(value);
      }
    }
  }

  Value cotangent_of(Value value) const {
    if (is_reached(value)) return cotangents_[value.id()];
    return ops::full(body_, {info(*varying_[value.id()]).compute, value.shape()}, 0);
  }

  bool varies(Id id) const { return varying_[id].has_value(); }

 private:
  /// A result that nothing uses may be younger than the sweep.
  bool is_reached(Value value) const {
    return value.id() < std::ssize(cotangents_) && static_cast<bool>(cotangents_[value.id()]);
  }

  /// Narrow floats pass through `select` as integers. Other uses of bits have no gradient.
  bool misreads_bits(Value value, Value operand) const {
    const bool is_bitcast = value->as<prim::Bitcast>() != nullptr;
    if (is_float(operand.dtype()) && !is_bitcast) return false;
    const bool keeps_bits =
        is_bitcast || value->as<prim::Reshape>() != nullptr || value->applies(ScalarFn::select);
    return !keeps_bits || varying_[value.id()] != varying_[operand.id()];
  }

  void visit(Value value) {
    // The result tells what was clipped, so the operand need not be kept.
    if (const std::optional<Clipped> clipped = as_clipped(value)) {
      return add(clipped->x, ops::where(clipped->is_inside(value), cotangent_of(value), 0));
    }
    // The weights' gradient comes first, since it is the last to need a layer's input.
    for (int index = static_cast<int>(value->operands.size()) - 1; index >= 0; --index) {
      const Value operand = value.operand(index);
      if (!varies(operand.id())) continue;
      Value share;
      if (is_reached(value) && !misreads_bits(value, operand))
        share = adjoint(value, index, cotangent_of(value));
      if (share) {
        add(operand, share);
        continue;
      }
      missing_.insert(describe(value->name(), value->origin));
      // Zeros carry the sweep on, to whatever else has no gradient.
      cotangents_[operand.id()] = cotangent_of(operand);
    }
  }

  /// False if there are no shares.
  bool share_out(Value value, const std::optional<std::vector<Value>>& shares) {
    for (int index = 0; shares && index < std::ssize(*shares); ++index) {
      if ((*shares)[index]) add(value.operand(index), (*shares)[index]);
    }
    return shares.has_value();
  }

  bool try_loop(Value looped, std::span<const Value> results) {
    std::vector<Value> cotangents;
    for (const Value result : results)
      cotangents.push_back(is_reached(result) ? cotangent_of(result) : Value());
    const auto is_wanted = [&](int index) { return varies(looped->operands[index]); };
    const auto inner = [this](Program& program, Differentiable function,
                              std::span<const Value> point, std::span<const Value> weights) {
      return pull_back(program, function, point, weights, missing_);
    };
    return share_out(looped, loop_adjoints(looped, cotangents, is_wanted, inner));
  }

  void visit_call(Value call, const Composite& composite, std::span<const Value> results) {
    const auto is_wanted = [&](int index) { return varies(call->operands[index]); };
    if (results.size() == 1 &&
        share_out(call, composite_adjoints(call, cotangent_of(call), is_wanted)))
      return;

    std::vector<Value> point, cotangents;
    for (const Id id : call->operands) {
      if (varies(id)) point.push_back(body_.value(id));
    }
    for (const Value result : results) {
      if (is_reached(result)) cotangents.push_back(cotangent_of(result));
    }
    const auto decomposition = [&](Program&, std::span<const Value> variables) {
      std::vector<Value> operands, reached;
      for (size_t next = 0; const Id id : call->operands)
        operands.push_back(varies(id) ? variables[next++] : body_.value(id));
      for (size_t i = 0; const Value result : composite.decompose(operands)) {
        if (is_reached(results[i++])) reached.push_back(result);
      }
      return reached;
    };
    const std::vector<Value> shares = pull_back(body_, decomposition, point, cotangents, missing_);
    for (size_t i = 0; i < point.size(); ++i) add(point[i], shares[i]);
  }

  Program& body_;
  std::set<std::string>& missing_;

  // By id, for the instructions that were there at the start.
  /// If it varies with the variables, the type of the floats that it holds.
  std::vector<std::optional<DType>> varying_;
  std::vector<Value> cotangents_;
};

/// As `vjp`, but the gradients stay wide, and what has none is noted in `missing`.
std::vector<Value> pull_back(Program& program, Differentiable function,
                             std::span<const Value> point, std::span<const Value> cotangents,
                             std::set<std::string>& missing) {
  for (const Value value : point) {
    require(is_float(value.dtype()), "expected floats as variables, got {}", value.type());
  }
  Trace trace(program, point);
  Program& body = trace.body();
  std::vector<Value> results = function(body, trace.variables());
  require(results.size() == cotangents.size(), "expected {} cotangents, got {}", results.size(),
          cotangents.size());
  for (Value& result : results) {
    require(is_float(result.dtype()), "expected floats to differentiate, got {}", result.type());
    result = body.capture(result);
  }

  Sweep sweep(body, trace.variables(), missing);
  // What was made of fetched numbers looks constant, and its gradient would be lost unseen.
  for (const auto& [id, origin] : trace.fetches()) {
    if (sweep.varies(id)) missing.insert(describe("a setting", origin));
  }
  for (size_t i = 0; i < results.size(); ++i) {
    const Value cotangent = cast(body.capture(cotangents[i]), info(results[i].dtype()).compute);
    sweep.add(results[i], broadcast(cotangent, results[i].shape()));
  }
  sweep.run();
  std::vector<Value> gradients;
  for (const Value variable : trace.variables())
    gradients.push_back(trace.in_outer(sweep.cotangent_of(variable).id()));
  return gradients;
}

}  // namespace

std::vector<Value> vjp(Program& program, Differentiable function, std::span<const Value> point,
                       std::span<const Value> cotangents) {
  std::set<std::string> missing;
  std::vector<Value> gradients = pull_back(program, function, point, cotangents, missing);
  if (!missing.empty())
    fail(ErrorCode::unsupported, "no gradient for {}", fmt::to_string(fmt::join(missing, "; ")));
  for (size_t i = 0; i < point.size(); ++i) gradients[i] = cast(gradients[i], point[i].dtype());
  return gradients;
}

}  // namespace foveal
