#include "backends/c/rescaling.h"

#include <fmt/format.h>

#include <cmath>

#include "backends/loops/spelling.h"
#include "ops/tflite_arithmetic.h"

namespace foveal::c {
namespace {

/// A function of (x, multiplier, shift) in int32, which stands for another composite.
struct Rescaling final : loops::ScalarComposite {
  Rescaling(std::string function, std::string_view text)
      : function(std::move(function)), text(text) {}

  std::string_view name() const override { return function; }
  Fingerprint settings() const override { return fingerprint_of(text); }
  std::vector<Value> decompose(std::span<const Value> /*operands*/) const override {
    fail("{} exists only in generated C", function);
  }
  std::string spell(loops::Spelling& spelling,
                    std::span<const std::string> operands) const override {
    return fmt::format("{}({})", spelling.definitions().add(function, std::string(text)),
                       fmt::join(operands, ", "));
  }

  std::string function;
  std::string_view text;
};

constexpr std::string_view as_float_text =
    R"(/* x to a multiple of `unit`, a power of two, with ties to even. */
static uint64_t to_multiple(uint64_t x, uint64_t unit) {
  return unit == 1 ? x : (x + unit / 2 - ((x & unit) == 0)) & ~(unit - 1);
}

static uint64_t to_24_bits(uint64_t x) {
  uint64_t unit = 1;
  while (x >> 24 >= unit) unit *= 2;
  return to_multiple(x, unit);
}

static int32_t rescale_slowly(int32_t x, int32_t multiplier, int32_t shift) {
  const uint64_t left = to_24_bits((uint64_t)(x < 0 ? -(int64_t)x : x));
  const uint64_t product = to_24_bits(left * (uint64_t)(multiplier < 0 ? -multiplier : multiplier));
  const uint64_t size = to_multiple(product, (uint64_t)1 << (32 + shift)) >> (32 + shift);
  const int32_t bounded = size < 0x40000000 ? (int32_t)size : 0x40000000;
  return (x < 0) != (multiplier < 0) ? -bounded : bounded;
}

/* x * multiplier / 2^(32 + shift), rounded as float32 arithmetic would: that shows only near a tie. */
static inline int32_t rescale(int32_t x, int32_t multiplier, int32_t shift) {
  const int64_t product = (int64_t)x * multiplier;
  if (shift < 1 || (uint32_t)(product >> shift) - 0x7ffc0000u <= 0x80000u) {
    return rescale_slowly(x, multiplier, shift);
  }
  return (((int32_t)(product >> 32) >> (shift - 1)) + 1) >> 1;
}
)";

constexpr std::string_view once_text =
    R"(/* x * multiplier / 2^(33 + shift), rounded to the nearest, and ties away from zero. */
static inline int32_t rescale_once(int32_t x, int32_t multiplier, int32_t shift) {
  const int64_t product = (int64_t)x * multiplier;
  return (((int32_t)((product - (product < 0)) >> 32) >> shift) + 1) >> 1;
}
)";

constexpr std::string_view twice_text =
    R"(/* x * multiplier / 2^31 with ties upwards, and that / 2^(1 + shift) with ties away from zero. */
static inline int32_t rescale_twice(int32_t x, int32_t multiplier, int32_t shift) {
  const int32_t high = (int32_t)(((int64_t)x * multiplier + 0x40000000) >> 31);
  return (((high + (high >> 31)) >> shift) + 1) >> 1;
}
)";

struct Factors {
  Shape shape;
  std::vector<int32_t> multipliers = {};
  std::vector<int32_t> shifts = {};
};

Value rescaled(const Rescaling& function, Value x, const Factors& factors,
               const ops::Levels& levels) {
  const auto operand = [&](const std::vector<int32_t>& numbers) {
    return with_rank(x.program().constant(Tensor::of(factors.shape, numbers)), x.rank());
  };
  const Value steps = call(std::make_shared<Rescaling>(function),
                           {{x, operand(factors.multipliers), operand(factors.shifts)}}, {x.type()})
                          .front();
  return ops::onto_levels(steps, levels);
}

Value spelled(const ops::TfliteRescale& rescale, Value sums, const Tensor& mantissas,
              const Tensor& exponents) {
  const bool is_once = rescale.rounding == ops::TfliteRounding::once;
  Factors factors{mantissas.shape()};
  for (const int32_t mantissa : mantissas.elements<int32_t>()) {
    const int32_t exponent = exponents.elements<int32_t>()[factors.shifts.size()];
    const int32_t shift = mantissa == 0 ? 0 : -exponent - (is_once ? 2 : 1);
    if (shift < 0) return {};
    factors.multipliers.push_back(mantissa);
    factors.shifts.push_back(shift);
  }
  return rescaled(
      is_once ? Rescaling("rescale_once", once_text) : Rescaling("rescale_twice", twice_text), sums,
      factors, rescale.levels);
}

Value spelled(const ops::Rescale& rescale, Value sums, const Tensor& scales) {
  constexpr int multiplier_bits = 31;
  constexpr int shortest_shift = -31;
  constexpr int longest_shift = 30;
  Factors factors{scales.shape()};
  for (const double scale : scales.to_doubles()) {
    int exponent = 0;
    const double fraction = std::frexp(scale, &exponent);
    const int shift = -1 - exponent;
    const bool gives_zero = scale == 0 || shift > longest_shift;
    if (!std::isfinite(scale) || shift < shortest_shift) return {};
    factors.multipliers.push_back(
        gives_zero ? 0 : static_cast<int32_t>(std::ldexp(fraction, multiplier_bits)));
    factors.shifts.push_back(gives_zero ? 1 : shift);
  }
  return rescaled({"rescale", as_float_text}, sums, factors, rescale.levels);
}

}  // namespace

Value spelled_rescaling(const Instruction& call, std::span<const Value> operands) {
  if (const auto* rescale = call.as_composite<ops::Rescale>();
      rescale != nullptr && operands[1].is_constant()) {
    return spelled(*rescale, operands[0], operands[1].fetch());
  }
  if (const auto* rescale = call.as_composite<ops::TfliteRescale>()) {
    return spelled(*rescale, operands[0], operands[1].fetch(), operands[2].fetch());
  }
  return {};
}

}  // namespace foveal::c
