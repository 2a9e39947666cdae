#pragma once

#include <vector>

#include "ir/primitives.h"

/// Operations that give their first operand as it is, and mean something only to passes.
namespace foveal::ops {

struct StraightThrough final : Composite {
  std::string_view name() const override { return "straight through"; }
  Fingerprint settings() const override { return 0; }
  std::vector<Value> decompose(std::span<const Value> operands) const override {
    return {operands[0]};
  }
};
/// `value`, whose gradient goes to `smooth`, a value of the same type that it is a rounding of.
inline Value straight_through(Value value, Value smooth) {
  return call(std::make_shared<StraightThrough>(), {{value, smooth}}, {value.type()}).front();
}

struct Again final : Composite {
  std::string_view name() const override { return "again"; }
  Fingerprint settings() const override { return 0; }
  std::vector<Value> decompose(std::span<const Value> operands) const override {
    return {operands[0]};
  }
};
/// `x` under another name, so that work on it is done again rather than shared.
inline Value again(Value x) { return call(std::make_shared<Again>(), {{x}}, {x.type()}).front(); }

}  // namespace foveal::ops
