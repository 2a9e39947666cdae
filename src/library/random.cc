#include <algorithm>
#include <cmath>

#include "library/family.h"
#include "library/options.h"

namespace foveal::library {
namespace {

Type type_of(const Call& call) { return {call.dtype("dtype"), shape_of(call, 0)}; }

Value normal(const Call& call) {
  return ops::random_normal(call.program(), type_of(call), call.number("mean"),
                            call.within("deviation", 0, HUGE_VAL), seed_of(call));
}

Value uniform(const Call& call) {
  return ops::random_uniform(call.program(), type_of(call), call.number("low"),
                             call.within("high", call.number("low"), HUGE_VAL), seed_of(call));
}

Value whole_numbers(const Call& call, bool distinct) {
  const Type type = type_of(call);
  const auto bound = [&](std::string_view name) {
    constexpr double exact = 0x1p53;
    const double value = call.within(name, std::max(lowest_value(type.dtype), -exact),
                                     std::min(highest_value(type.dtype), exact));
    require(value == std::trunc(value), "attribute '{}': expected a whole number, got {}", name,
            value);
    return static_cast<int64_t>(value);
  };
  return ops::random_integers(call.program(), type, bound("low"), bound("high"), distinct,
                              seed_of(call));
}

/// The size over the extent of `axis`.
double fan(const Type& type, int axis) {
  require(axis < type.shape.size(), "attribute 'shape': expected at least {} axes, got {}",
          axis + 1, type.shape);
  return static_cast<double>(type.shape.with(axis, 1).product());
}

enum class Initializer : uint8_t { uniform, integers, distinct_integers, gaussian, xavier, msra };

Value initialized(const Call& call) {
  const Type type = type_of(call);
  switch (call.choice<Initializer>("kind")) {
    case Initializer::uniform: return uniform(call);
    case Initializer::integers: return whole_numbers(call, false);
    case Initializer::distinct_integers: return whole_numbers(call, true);
    case Initializer::gaussian: return normal(call);
    case Initializer::xavier: {
      const double bound = std::sqrt(3 / fan(type, 0));
      return ops::random_uniform(call.program(), type, -bound, bound, seed_of(call));
    }
    default:
      return ops::random_normal(call.program(), type, 0, std::sqrt(2 / fan(type, 1)),
                                seed_of(call));
  }
}

}  // namespace

void add_random(Family family) {
  const Declarations tensor{integers("shape", unset), element_type("dtype", "float32"), keys};
  const Declarations spread{number("mean", "0"), number("deviation", "1")};
  const Declarations range{number("low", "0"), number("high", "1")};
  family.add("random_normal(shape?) -> y", tensor + spread,
             "Normal samples; two keys make every run draw the same ones.", normal);
  family.add("random_uniform(shape?) -> y", tensor + range,
             "Uniform samples from low up to, and without, high.", uniform);
  family.add("random_shuffle(x) -> y", {keys}, "The slices of the first axis, in a random order.",
             [](const Call& call) { return ops::random_shuffle(call.input(0), seed_of(call)); });
  family.add("multinomial(logits) -> y", {integer("num_samples", "1"), keys},
             "Classes drawn with replacement by each row of unnormalized log-probabilities.",
             [](const Call& call) {
               return ops::multinomial(call.floats(0), call.at_least("num_samples", 0),
                                       seed_of(call));
             });
  family.add(
      "random_fill(shape?) -> y",
      Declarations{choice("kind", "uniform integers distinct_integers gaussian xavier msra")} +
          tensor + range + spread,
      "Initial weights; integers include both bounds, Xavier's have the variance 1 / fan_in and "
      "MSRA's 2 / fan_out.",
      initialized);
}

}  // namespace foveal::library
