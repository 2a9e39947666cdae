#include "ops/branch.h"

#include "ir/host_work.h"
#include "ir/replay.h"

namespace foveal::ops {
namespace {

/// The outputs of `side`, copied into `target`.
std::vector<Value> inlined(const Program& side, std::span<const Value> inputs, Program& target) {
  Bindings given;
  for (size_t i = 0; i < inputs.size(); ++i) given[side.inputs()[i]] = inputs[i];
  const std::string* origin = target.origin();
  std::vector<Value> outputs = replay(side, target, std::move(given));
  target.set_origin(origin);
  return outputs;
}

}  // namespace

Fingerprint Branch::settings() const {
  Hasher hash;
  for (const auto& side : sides) {
    hash(side ? side->fingerprint() : 0);
    // A fingerprint does not tell one host function from another.
    if (side && calls_host(*side)) hash(reinterpret_cast<uintptr_t>(side.get()));
  }
  return hash.result();
}

std::vector<Value> Branch::decompose(std::span<const Value> operands) const {
  const Value condition = operands.front();
  operands = operands.subspan(1);
  std::vector<Value> results;
  for (const auto& side : sides) {
    if (!side) continue;
    const std::vector<Value> given =
        inlined(*side, operands.first(side->inputs().size()), condition.program());
    operands = operands.subspan(side->inputs().size());
    if (results.empty()) {
      results = given;
      continue;
    }
    for (size_t i = 0; i < given.size(); ++i) results[i] = select(condition, results[i], given[i]);
  }
  return results;
}

std::vector<Value> branch(Program& program, Value condition,
                          FunctionRef<std::vector<Value>(Program& into, bool is_true)> side) {
  require(condition.size() == 1, "expected one number as the condition, got {}", condition.type());
  const auto composite = std::make_shared<Branch>();
  std::vector<Value> operands{reshape(cast(program.capture(condition), DType::boolean), {})};
  std::vector<Type> results;
  for (const bool is_true : {true, false}) {
    const auto inner = std::make_shared<Program>(&program);
    inner->set_origin(program.origin());
    try {
      inner->set_outputs(side(*inner, is_true));
    } catch (const Error& error) {
      const bool is_last_hope = !is_true && !composite->sides[0];
      if (is_last_hope || error.code() != ErrorCode::invalid_argument) throw;
      continue;
    }
    std::vector<Type> types;
    for (const Id id : inner->outputs()) types.push_back((*inner)[id].type);
    if (!results.empty() && types != results) throw NeedsData();
    results = std::move(types);
    operands.insert(operands.end(), inner->captures().begin(), inner->captures().end());
    composite->sides[is_true ? 0 : 1] = inner;
  }
  return call(composite, operands, std::move(results));
}

}  // namespace foveal::ops
