#include "ops/sources.h"

#include <algorithm>
#include <numeric>

#include "ops/arithmetic.h"
#include "ops/movement.h"

namespace foveal::ops {

Value linspace(Value start, Value stop, int64_t count) {
  const Value first = cast(reshape(start, {}), DType::f64);
  const Value last = cast(reshape(stop, {}), DType::f64);
  if (count <= 1) return cast(broadcast(first, {count}), start.dtype());
  const Value steps = cast(iota(start.program(), count - 1), DType::f64);
  const Value head = steps * ((last - first) / static_cast<double>(count - 1)) + first;
  return concat({{cast(head, start.dtype()), cast(reshape(last, {1}), start.dtype())}}, 0);
}

Value length_ranges(Value lengths) {
  const std::vector<int64_t> all = lengths.fetch().to_ints();
  int64_t total = 0;
  for (const int64_t length : all) {
    require(length >= 0, "the lengths: expected 0 or more, got {}", length);
    total = checked_add(total, length);
  }
  const Tensor ranges({DType::i64, {total}});
  auto next = ranges.elements<int64_t>().begin();
  for (const int64_t length : all) {
    std::iota(next, next + length, 0);
    next += length;
  }
  return lengths.program().constant(ranges);
}

Value diagonal_mask(Program& program, const Shape& shape) {
  Value mask = full(program, {DType::boolean, {}}, 1);
  for (int axis = 1; axis < shape.size(); ++axis) {
    const Value first = positions(program, shape[0], 0, shape.size());
    mask = mask & equal(first, positions(program, shape[axis], axis, shape.size()));
  }
  return broadcast(mask, shape);
}

}  // namespace foveal::ops
