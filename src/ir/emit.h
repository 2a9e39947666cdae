#pragma once

#include <initializer_list>

#include "ir/primitives.h"

/// Shared by the files that implement ir/primitives.h.
namespace foveal {

inline Value emit(Primitive primitive, const Type& type, std::span<const Value> operands) {
  return Program::innermost(operands).add({std::move(primitive), type}, operands);
}

inline Value emit(Primitive primitive, const Type& type, std::initializer_list<Value> operands) {
  return emit(std::move(primitive), type, std::span(operands.begin(), operands.size()));
}

inline void require_same_dtype(Value a, Value b) {
  require(a.dtype() == b.dtype(), "expected operands of one type, got {} and {}", a.type(),
          b.type());
}

}  // namespace foveal
