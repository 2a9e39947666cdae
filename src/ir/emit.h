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

/// `x` with leading axes of extent 1, up to `rank`.
inline Value with_rank(Value x, int rank) {
  return reshape(x, Dims::filled(rank - x.rank(), 1) + x.shape());
}

inline void require_same_dtype(Value a, Value b) {
  require(a.dtype() == b.dtype(), "expected operands of one type, got {} and {}", a.type(),
          b.type());
}

/// `x` in the type that arithmetic on it runs in.
inline Value widened(Value x) { return cast(x, info(x.dtype()).compute); }

}  // namespace foveal
