#pragma once

#include <cstddef>
#include <cstdint>

#include "backends/cpu/target.h"

/// A small machine that runs a chain of pointwise functions on a *chunk* of elements at a time. The
/// running value `x` stays in registers, and the other operands `a`, `b` and `c` come from memory.
/// Its lanes are either unsigned bytes, or words of 32 bits that hold floats or signed integers.
namespace foveal::cpu {

/// Half of the registers, for vectors of that many words.
constexpr int64_t chunk_vectors_for(int64_t lanes) { return is_arm || lanes == 16 ? 16 : 8; }

enum class Opcode : uint8_t {
  end,
  load,
  store,
  prefetch,  ///< `b` cache lines, some chunks ahead.
  // On integers in either kind of lane. Comparisons give 1 or 0.
  add,
  sub,
  sub_from,  ///< a - x
  min,
  max,
  bit_and,
  bit_or,
  bit_xor,
  equal,
  less,
  greater,
  less_equal,
  greater_equal,
  select,      ///< x ? a : b
  keep_if,     ///< a ? x : b
  replace_if,  ///< a ? b : x
  // On bytes.
  add_saturated,
  sub_saturated,
  sub_from_saturated,
  distance,
  mark_less,  ///< x < a ? b : 0, for a constant b.
  mark_greater,
  // On words. The count of a shift is `b` itself.
  mul,
  abs,
  shift_left,
  shift_right,
  shift_right_unsigned,
  load_u8,
  load_i8,
  load_u16,
  load_i16,
  load_f16,
  load_u8_as_float,
  store_8,
  store_16,
  store_f16,
  store_rounded_u8,  ///< From floats, saturating.
  to_float,
  truncate,
  round_to_f16,
  add_floats,
  sub_floats,
  sub_from_floats,
  mul_floats,
  square_floats,
  div_floats,
  div_into_floats,  ///< a / x
  min_floats,
  max_floats,
  at_most,  ///< Of a bound that is not NaN.
  at_least,
  floor,
  round,
  sqrt,
  scale,  ///< By a constant.
  offset,
  scale_negatives,
  add_scaled_u8,  ///< x + a * b, for bytes and a constant.
  equal_floats,
  less_floats,
  greater_floats,
  less_equal_floats,
  greater_equal_floats,
  keep_if_less,     ///< a < b ? x : c
  replace_if_less,  ///< a < b ? c : x
};

/// The operands are indices of streams.
struct Code {
  Opcode opcode;
  uint8_t a = 0, b = 0, c = 0;
};

/// An array, or with a step of 0 one chunk that serves for all.
struct Stream {
  std::byte* data;
  int64_t step;         ///< In bytes, from element to element.
  bool bypasses_cache;  ///< When it is stored to. It must be aligned to vectors.
};

/// Runs `codes`, up to the `end`, on `count` elements, which are whole chunks.
using Machine = void (*)(const Code* codes, const Stream* streams, int64_t count);
Machine machine_for(int64_t lane_bytes);
/// Before another thread reads what has bypassed the cache.
void finish_bypassing_stores();

}  // namespace foveal::cpu
