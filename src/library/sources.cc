#include "ops/sources.h"

#include "library/family.h"
#include "library/options.h"
#include "ops/arithmetic.h"
#include "ops/movement.h"
#include "ops/selection.h"

namespace foveal::library {
namespace {

Body integers_of(const std::function<Tensor(Value)>& describe) {
  return [=](const Call& call) { return call.program().constant(describe(call.input(0))); };
}

enum class Filling : uint8_t { constant, values, range, length_ranges, diagonal };

Value filled(const Call& call) {
  Program& program = call.program();
  const DType dtype = call.dtype("dtype");
  const auto kind = call.choice<Filling>("kind");
  require((kind == Filling::length_ranges) == static_cast<bool>(call.optional(0)),
          "input 'lengths' goes with the kind 'length_ranges'");
  if (kind == Filling::length_ranges) return cast(ops::length_ranges(call.integers(0)), dtype);
  const Shape shape = call.shape("shape");
  if (kind == Filling::range) return reshape(cast(iota(program, shape.product()), dtype), shape);
  if (kind == Filling::values) {
    const std::span values = call.all_numbers("values");
    return program.constant(concerning("values", [&] {
                              return Tensor::of<double>(shape, {values.begin(), values.end()});
                            }).converted(dtype));
  }
  const Value everywhere = ops::full(program, {dtype, shape}, call.number("value"));
  return kind == Filling::constant ? everywhere
                                   : ops::where(ops::diagonal_mask(program, shape), everywhere, 0);
}

Value arange(const Call& call) {
  const Value start = call.scalar(call.numeric(0), 0);
  const Value delta =
      call.optional(2) ? call.scalar(call.typed(2, start.dtype()), 2) : scalar_like(start, 1);
  return ops::arange(start, call.scalar(call.typed(1, start.dtype()), 1), delta);
}

Value linspace(const Call& call) {
  const auto end = [&](int index) {
    const Value given = call.scalar(call.numeric(index), index);
    return is_float(given.dtype()) ? given : cast(given, DType::f32);
  };
  return ops::linspace(end(0), end(1), call.at_least("num", 0));
}

}  // namespace

void add_sources(Family family) {
  family.add("shape(x) -> y", {}, "The extents, as int64.", integers_of([](Value x) {
               return Tensor::copy_of({DType::i64, {x.rank()}}, x.shape().data());
             }));
  family.add("rank(x) -> y", {}, "The number of axes.",
             integers_of([](Value x) { return Tensor::of<int64_t>({}, {x.rank()}); }));
  family.add("size(x) -> y", {}, "The number of elements.",
             integers_of([](Value x) { return Tensor::of<int64_t>({}, {x.size()}); }));
  const Declarations constant{integers("shape", unset), number("value", "0"),
                              element_type("dtype", "float32")};
  family.add("full(shape?) -> y", constant, "One value everywhere; the input can give the shape.",
             [](const Call& call) {
               return ops::full(call.program(), {call.dtype("dtype"), shape_of(call, 0)},
                                call.number("value"));
             });
  family.add("zeros_like(x) -> y", {}, "Zeros with the shape and type of x.",
             [](const Call& call) { return ops::zeros(call.program(), call.input(0).type()); });
  family.add("fill(lengths?) -> y",
             Declarations{choice("kind", "constant values range length_ranges diagonal"),
                          numbers("values", unset)} +
                 constant,
             "The value everywhere, the listed values, 0, 1, 2 and so on, such a range for each "
             "length, or the value where all indices are equal.",
             filled);
  family.add("arange(start, limit, delta?) -> y", {},
             "start, start + delta and so on, stopping before the limit; delta is 1 if left out.",
             arange);
  family.add("linspace(start, stop) -> y", {integer("num", "50")},
             "Evenly spaced floats from start to stop, both included.", linspace);
}

}  // namespace foveal::library
