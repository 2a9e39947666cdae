#include <algorithm>

#include "library/family.h"
#include "library/options.h"
#include "ops/elementwise.h"
#include "ops/fetch.h"

namespace foveal::library {
namespace {

enum class Relation : uint8_t { equal, not_equal, less, less_equal, greater, greater_equal };

Value related(Relation relation, Value a, Value b) {
  switch (relation) {
    case Relation::equal: return ops::equal_elements(a, b);
    case Relation::not_equal: return ops::logical_not(ops::equal_elements(a, b));
    case Relation::less: return a < b;
    case Relation::less_equal: return a <= b;
    case Relation::greater: return a > b;
    default: return a >= b;
  }
}

Body comparison(Relation relation) {
  return [=](const Call& call) {
    const std::vector<Value> v = mixture_of(call, call.inputs()).values;
    return related(relation, v[0], v[1]);
  };
}

Value compare(const Call& call) {
  const auto [v, dtype] = numeric_mixture(call);
  const Value holds = related(call.choice<Relation>("relation"), v[0], v[1]);
  if (!call.flag("mask")) return holds;
  return cast(ops::where(holds, scalar_like(v[0], std::min(highest_value(dtype), 255.0)), 0),
              dtype);
}

Value bits(const Call& call, int index) {
  return call.input(index).dtype() == DType::boolean ? call.input(index) : call.integers(index);
}

Body joining(ScalarFn fn, const std::function<Value(const Call&, int)>& input) {
  return [=](const Call& call) {
    const auto [v, dtype] = mixture_of(call, {input(call, 0), input(call, 1)});
    return cast(pointwise(fn, v[0], v[1]), dtype);
  };
}

Results where(const Call& call) {
  const Value condition = call.booleans(0);
  if (!std::holds_alternative<Value>(call.item(1))) {
    require(call.sequence(1).size() == call.sequence(2).size(),
            "input 'b': expected a list of {}, got one of {}", call.sequence(1).size(),
            call.sequence(2).size());
    return std::vector{call.item(ops::fetch_integer(call.scalar(condition, 0)) != 0 ? 1 : 2)};
  }
  const DType dtype = mixture_of(call, call.inputs(1), 1).dtype;
  return select(condition, cast(call.input(1), dtype), cast(call.input(2), dtype));
}

}  // namespace

void add_logic(Family family) {
  family.add("equal(a, b) -> y", {}, "a == b.", comparison(Relation::equal));
  family.add("not_equal(a, b) -> y", {}, "a != b.", comparison(Relation::not_equal));
  family.add("less(a, b) -> y", {}, "a < b.", comparison(Relation::less));
  family.add("less_equal(a, b) -> y", {}, "a <= b.", comparison(Relation::less_equal));
  family.add("greater(a, b) -> y", {}, "a > b.", comparison(Relation::greater));
  family.add("greater_equal(a, b) -> y", {}, "a >= b.", comparison(Relation::greater_equal));
  family.add(
      "compare(a, b) -> y",
      {choice("relation", "equal not_equal less less_equal greater greater_equal"), flag("mask")},
      "Whether the relation holds; a mask has 255 and 0 in the type of the inputs.", compare);
  family.add("logical_and(a, b) -> y", {}, "True where both are.",
             joining(ScalarFn::bit_and, &Call::booleans));
  family.add("logical_or(a, b) -> y", {}, "True where either is.",
             joining(ScalarFn::bit_or, &Call::booleans));
  family.add("logical_xor(a, b) -> y", {}, "True where exactly one is.",
             joining(ScalarFn::bit_xor, &Call::booleans));
  family.add("logical_not(x) -> y", {}, "True where x is false.",
             [](const Call& call) { return ops::logical_not(call.booleans(0)); });
  family.add("bitwise_and(a, b) -> y", {}, "The bits that both have.",
             joining(ScalarFn::bit_and, bits));
  family.add("bitwise_or(a, b) -> y", {}, "The bits that either has.",
             joining(ScalarFn::bit_or, bits));
  family.add("bitwise_xor(a, b) -> y", {}, "The bits that exactly one has.",
             joining(ScalarFn::bit_xor, bits));
  family.add("bitwise_not(x) -> y", {}, "Inverts every bit.",
             [](const Call& call) { return ops::bitwise_not(bits(call, 0)); });
  family.add(
      "where(condition, a, b) -> y", {},
      "a where the condition is true, and b elsewhere; one bool can also choose between two lists.",
      where);
}

}  // namespace foveal::library
