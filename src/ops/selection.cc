#include "ops/selection.h"

#include <algorithm>
#include <functional>
#include <numeric>

#include "core/function_ref.h"
#include "ops/elementwise.h"
#include "ops/movement.h"
#include "ops/reductions.h"

namespace foveal::ops {
namespace {

/// Where the flattened `x` is not zero.
Value nonzero_positions(Value x) {
  Program& program = x.program();
  const Value zero = zeros(program, {x.dtype(), {}});
  const Value is_zero = reshape(equal_elements(x, zero), {x.size()});
  const Value marks = cast(logical_not(is_zero), DType::i64);
  const int64_t count = reduce_sum(marks, {0}).fetch_extent(x.size());
  // The zeros all land in a spare first slot.
  const Value slots = cumulative(ScalarFn::add, marks, 0) * marks;
  const Value empty = zeros(program, {DType::i64, {count + 1}});
  return slice(scatter(empty, slots, iota(program, x.size())), 0, 1, count + 1);
}

/// A strict weak order even with NaN, which comes last.
template <class T>
bool precedes(const T& a, const T& b) {
  return a < b || (std::equal_to()(a, a) && std::not_equal_to()(b, b));
}

/// For each row of a matrix, the first row that equals it; and those first rows, in rising order.
struct EqualRows {
  std::vector<int64_t> leader_of;
  std::vector<int64_t> leaders;
};

template <class T>
EqualRows equal_rows(const Tensor& matrix) {
  const int64_t width = matrix.shape()[1];
  const std::span<const T> elements = matrix.elements<const T>();
  const auto is_before = [&](int64_t a, int64_t b) {
    return std::ranges::lexicographical_compare(elements.subspan(a * width, width),
                                                elements.subspan(b * width, width), precedes<T>);
  };
  std::vector<int64_t> order(matrix.shape()[0]);
  std::iota(order.begin(), order.end(), 0);
  const FunctionRef<bool(int64_t, int64_t)> by_content = is_before;
  std::ranges::stable_sort(order, by_content);
  EqualRows rows{.leader_of = order};
  for (const int64_t row : order) {
    if (rows.leaders.empty() || is_before(rows.leaders.back(), row)) rows.leaders.push_back(row);
    rows.leader_of[row] = rows.leaders.back();
  }
  return rows;
}

/// Fills (count, first indices, inverse, counts); the last three are as long as `matrix`.
void find_unique(const Tensor& matrix, bool sorted, std::span<const Tensor> results) {
  EqualRows rows =
      matrix.dtype() == DType::string
          ? equal_rows<std::string_view>(matrix)
          : visit_native(matrix.dtype(), [&]<class T>(T) { return equal_rows<T>(matrix); });
  if (!sorted) std::ranges::sort(rows.leaders);
  for (const Tensor& result : results) std::ranges::fill(result.elements<int64_t>(), 0);
  results[0].elements<int64_t>().front() = std::ssize(rows.leaders);
  std::ranges::copy(rows.leaders, results[1].elements<int64_t>().begin());
  const std::span<int64_t> inverse = results[2].elements<int64_t>();
  const std::span<int64_t> counts = results[3].elements<int64_t>();
  for (int64_t place = 0; const int64_t leader : rows.leaders) inverse[leader] = place++;
  for (size_t row = 0; row < inverse.size(); ++row) {
    inverse[row] = inverse[rows.leader_of[row]];
    ++counts[inverse[row]];
  }
}

}  // namespace

Value nonzero(Value x) {
  const Value found = unsqueeze(nonzero_positions(x), {1});
  const auto row_of = [&](const Dims& dims) {
    return x.program().constant(Tensor::copy_of({DType::i64, {dims.size()}}, dims.data()));
  };
  const Value steps = found / row_of(row_major_strides(x.shape()));
  return pointwise(ScalarFn::rem, steps, row_of(x.shape()));
}

Value compress(Value x, Value condition, int64_t axis) {
  require(condition.rank() == 1, "expected a condition of rank 1, got {}", condition.shape());
  return gather(x, nonzero_positions(condition), axis);
}

Value arange(Value start, Value limit, Value step) {
  const DType dtype = start.dtype();
  require(start.size() == 1 && limit.size() == 1 && step.size() == 1 && limit.dtype() == dtype &&
              step.dtype() == dtype,
          "expected three scalars of one type, got {}, {} and {}", start.type(), limit.type(),
          step.type());
  const auto exact = [&](Value x) {
    return cast(reshape(x, {}), is_float(dtype) ? DType::f64 : DType::i64);
  };
  const Value first = exact(start);
  const Value stride = exact(step);
  const Value steps = -floor_div(first - exact(limit), stride);
  const int64_t count =
      where(equal(stride, 0), -1, cast(maximum(steps, 0), DType::i64)).fetch().to_ints().front();
  require(count >= 0, "expected a step other than 0");
  return cast(cast(iota(start.program(), count), first.dtype()) * stride + first, dtype);
}

Unique unique(Value x, int64_t axis, bool sorted) {
  Program& program = x.program();
  const Value matrix = flatten(move_axis(widen(x), axis, 0), 1);
  const Type list{DType::i64, {matrix.dim(0)}};
  const std::vector<Type> types{{DType::i64, {}}, list, list, list};
  std::vector<Value> found;
  if (x.dtype() == DType::string) {
    const std::vector<Tensor> results(types.begin(), types.end());
    find_unique(matrix.fetch(), sorted, results);
    for (const Tensor& result : results) found.push_back(program.constant(result));
  } else {
    const auto function = [sorted](std::span<const Tensor> operands,
                                   std::span<const Tensor> results) {
      find_unique(operands.front(), sorted, results);
    };
    found = host(program, "unique", function, {{matrix}}, types);
  }
  const int64_t count = found[0].fetch_extent(matrix.dim(0));
  const Value first_indices = slice(found[1], 0, 0, count);
  return {gather(x, first_indices, axis), first_indices, found[2], slice(found[3], 0, 0, count)};
}

}  // namespace foveal::ops
