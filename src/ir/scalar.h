#pragma once

#include <cstdint>
#include <string_view>

#include "core/dtype.h"

namespace foveal {

/// The functions that `pointwise` applies to each element and that reductions combine with.
/// Integers wrap, and dividing one by zero gives zero; `min` and `max` pass NaN on.
enum class ScalarFn : uint8_t {
  neg,
  abs,
  sign,
  floor,
  ceil,
  round,  ///< Ties go to even.
  sqrt,
  exp,
  expm1,
  log,
  log1p,
  sin,
  cos,
  tan,
  asin,
  acos,
  atan,
  sinh,
  cosh,
  tanh,
  asinh,
  acosh,
  atanh,
  erf,
  sigmoid,
  silu,
  gelu,
  hard_swish,
  add,
  sub,
  mul,
  div,  ///< Integers truncate towards zero.
  rem,  ///< Has the sign of the dividend.
  pow,
  min,
  max,
  bit_and,
  bit_or,
  bit_xor,
  shift_left,   ///< A count that is negative, or the width or more, shifts every bit out.
  shift_right,  ///< Likewise; signed integers keep their sign.
  equal,
  less,
  less_equal,
  select,  ///< (condition, if true, if false)
  cast,    ///< By the rules of `convert`.
};

/// Which element types a function takes.
enum class ScalarDomain : uint8_t { floats, bits, numbers };

struct ScalarInfo {
  std::string_view name;
  int arity;
  ScalarDomain domain;
  bool gives_boolean = false;
};

const ScalarInfo& info(ScalarFn fn);
inline std::string_view to_string(ScalarFn fn) { return info(fn).name; }

/// Applies a function to `count` elements of dense arrays. `result` may be one of the operands.
using ScalarLoop = void (*)(const void* const* operands, void* result, int64_t count);

/// The plain loop of any function but `cast`, for operands of a type that C++ has.
ScalarLoop scalar_loop(ScalarFn fn, DType dtype);

/// The value that a reduction by `fn` starts from.
double identity_of(ScalarFn fn, DType dtype);

}  // namespace foveal
