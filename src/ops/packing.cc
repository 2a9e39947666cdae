#include "ops/packing.h"

#include <bit>

#include "ops/arithmetic.h"
#include "ops/movement.h"

namespace foveal::ops {
namespace {

/// How many bits the number of one group takes.
int64_t group_bits(const Packing& packing) {
  require(packing.radix >= 2 && packing.radix <= 256 && packing.group_size > 0,
          "expected a radix from 2 to 256 and a positive group size, got {} and {}", packing.radix,
          packing.group_size);
  int64_t numbers = 1;
  for (int64_t i = 0; i < packing.group_size; ++i) numbers = checked_mul(numbers, packing.radix);
  return std::bit_width(static_cast<uint64_t>(numbers - 1));
}

int64_t word_bits(DType word) {
  require(word == DType::u8 || word == DType::u32, "expected words of uint8 or uint32, got {}",
          word);
  return info(word).bits;
}

/// 1, radix, radix * radix, ... in the type of `like`.
Value place_values(Value like, int64_t radix, int64_t count) {
  return pointwise(ScalarFn::pow, scalar_like(like, static_cast<double>(radix)),
                   cast(iota(like.program(), count), like.dtype()));
}

/// Joins each `count` digits of the last axis, which is filled up with zeros, into one number.
Value from_digits(Value digits, int64_t radix, int64_t count) {
  const int64_t numbers = ceil_div(digits.dim(-1), count);
  const Dims none = Dims::filled(digits.rank(), 0);
  const Value whole =
      pad(digits, none, none.with(-1, numbers * count - digits.dim(-1)), PadMode::constant);
  const Value rows = reshape(whole, digits.shape().with(-1, numbers) + Shape{count});
  return squeeze(reduce(ScalarFn::add, rows * place_values(rows, radix, count), {-1}), {-1});
}

/// Replaces each number of the last axis by its `count` digits.
Value to_digits(Value numbers, int64_t radix, int64_t count) {
  const Value shifted = unsqueeze(numbers, {-1}) / place_values(numbers, radix, count);
  return reshape(combine(ScalarFn::rem, shifted, static_cast<double>(radix)),
                 numbers.shape().with(-1, numbers.dim(-1) * count));
}

}  // namespace

std::vector<Value> Nibbles::decompose(std::span<const Value> operands) const {
  return {bitcast(to_digits(operands[0], 16, 2), dtype)};
}

Value nibbles(Value bytes, DType dtype) {
  require(bytes.dtype() == DType::u8, "expected bytes of uint8, got {}", bytes.type());
  const Type type{dtype, bytes.shape().with(-1, 2 * bytes.dim(-1))};
  const auto composite = std::make_shared<Nibbles>(dtype);
  return (bytes.is_constant() ? call(composite, {{bytes}}, {type})
                              : composite->decompose({{bytes}}))
      .front();
}

Value pack(Value codes, int64_t axis, const Packing& packing, DType word) {
  require(codes.dtype() == DType::u8, "expected codes of uint8, got {}", codes.type());
  const int64_t width = group_bits(packing);
  const Value rows = cast(move_axis(codes, axis, -1), DType::i64);
  const Value bits = to_digits(from_digits(rows, packing.radix, packing.group_size), 2, width);
  return move_axis(cast(from_digits(bits, 2, word_bits(word)), word), -1, axis);
}

Value unpack(Value words, int64_t axis, const Packing& packing, int64_t count) {
  require(count >= 0, "expected a count of 0 or more, got {}", count);
  const int64_t width = group_bits(packing);
  const int64_t per_word = word_bits(words.dtype());
  const int64_t used = checked_mul(ceil_div(count, packing.group_size), width);
  require(words.dim(axis) == ceil_div(used, per_word), "expected {} words for {} codes, got {}",
          ceil_div(used, per_word), count, words.dim(axis));
  const Value rows = move_axis(words, axis, -1);
  Value codes;
  if (packing.group_size == 1 && width == 4 && per_word == 8) {
    codes = nibbles(rows, DType::u8);
  } else if (packing.group_size == 1 && width < per_word && per_word % width == 0) {
    // Weights are stored like this, and would take 8 bytes for each bit on the general path.
    codes = to_digits(rows, int64_t{1} << width, per_word / width);
  } else {
    const Value bits = slice(cast(to_digits(rows, 2, per_word), DType::i64), -1, 0, used);
    codes = to_digits(from_digits(bits, 2, width), packing.radix, packing.group_size);
  }
  return move_axis(cast(slice(codes, -1, 0, count), DType::u8), -1, axis);
}

}  // namespace foveal::ops
