#include "ops/selection.h"

#include <algorithm>
#include <functional>
#include <unordered_set>

#include "core/function_ref.h"
#include "ops/elementwise.h"
#include "ops/movement.h"

namespace foveal::ops {
namespace {

/// Fills a row of coordinates for each of the marks that is false.
void list_unmarked(std::span<const Tensor> operands, std::span<const Tensor> results) {
  const Shape& shape = operands[0].shape();
  const int last = shape.size() - 1;
  const uint8_t* marks = operands[0].elements<uint8_t>().data();
  int64_t* row = results[0].elements<int64_t>().data();
  const int64_t* end = row + results[0].size();
  const int64_t length = shape[last];
  for (Dims line = Dims::filled(last, 0); row != end; advance(line, shape.slice(0, last))) {
    int64_t* const first = row;
    // Each place is written, and kept only if it counts, which needs no guess at the mark.
    for (int64_t at = 0; at < length && row != end; ++at) {
      row[last] = at;
      row += static_cast<int64_t>(*marks++ == 0) * (last + 1);
    }
    for (int axis = 0; axis < last; ++axis) {
      for (int64_t* kept = first; kept != row; kept += last + 1) kept[axis] = line[axis];
    }
  }
}

/// A strict weak order even with NaN, which comes last.
template <class T>
bool precedes(const T& a, const T& b) {
  return a < b || (std::equal_to()(a, a) && std::not_equal_to()(b, b));
}

/// For each row of a matrix, the first row that equals it; and those first rows.
struct EqualRows {
  std::vector<int64_t> leader_of;
  std::vector<int64_t> leaders;
};

EqualRows grouped(int64_t count, FunctionRef<size_t(int64_t)> hash,
                  FunctionRef<bool(int64_t, int64_t)> is_same) {
  std::unordered_set<int64_t, decltype(hash), decltype(is_same)> seen(0, hash, is_same);
  EqualRows rows;
  for (int64_t row = 0; row < count; ++row) {
    const auto [leader, is_new] = seen.insert(row);
    if (is_new) rows.leaders.push_back(row);
    rows.leader_of.push_back(*leader);
  }
  return rows;
}

template <class T>
EqualRows equal_rows(const Tensor& matrix, bool sorted) {
  const int64_t width = matrix.shape()[1];
  const std::span<const T> elements = matrix.elements<const T>();
  const auto is_before = [&](int64_t a, int64_t b) {
    return std::ranges::lexicographical_compare(elements.subspan(a * width, width),
                                                elements.subspan(b * width, width), precedes<T>);
  };
  const auto hash = [&](int64_t row) {
    size_t sum = 0;
    for (const T& element : elements.subspan(row * width, width)) {
      // Every NaN is the same value here.
      sum = sum * 1'000'003 + (std::equal_to()(element, element) ? std::hash<T>()(element) : 0);
    }
    return sum;
  };
  const auto is_same = [&](int64_t a, int64_t b) { return !is_before(a, b) && !is_before(b, a); };
  EqualRows rows = grouped(matrix.shape()[0], hash, is_same);
  const FunctionRef<bool(int64_t, int64_t)> by_content = is_before;
  if (sorted) std::ranges::sort(rows.leaders, by_content);
  return rows;
}

/// Fills (count, first indices, inverse, counts); the last three are as long as `matrix`.
void find_unique(const Tensor& matrix, bool sorted, std::span<const Tensor> results) {
  EqualRows rows =
      matrix.dtype() == DType::string
          ? equal_rows<std::string_view>(matrix, sorted)
          : visit_native(matrix.dtype(), [&]<class T>(T) { return equal_rows<T>(matrix, sorted); });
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
  Program& program = x.program();
  const Value is_zero = equal_elements(x, zeros(program, {x.dtype(), {}}));
  const auto count = [](std::span<const Tensor> operands, std::span<const Tensor> results) {
    results[0].elements<int64_t>()[0] = std::ranges::count(operands[0].elements<uint8_t>(), 0);
  };
  const int64_t rows = x.size() == 0
                           ? 0
                           : host(program, "count", count, {{is_zero}}, {{DType::i64, {}}})
                                 .front()
                                 .fetch_extent(x.size());
  return host(program, "nonzero", list_unmarked, {{is_zero}}, {{DType::i64, {rows, x.rank()}}})
      .front();
}

Value compress(Value x, Value condition, int64_t axis) {
  require(condition.rank() == 1, "expected a condition of rank 1, got {}", condition.shape());
  return gather(x, squeeze(nonzero(condition), {1}), axis);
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
