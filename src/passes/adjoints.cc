#include "passes/adjoints.h"

#include <algorithm>
#include <utility>

#include "core/function_ref.h"
#include "ops/arithmetic.h"
#include "ops/backward.h"
#include "ops/movement.h"
#include "ops/ordering.h"
#include "passes/derivatives.h"

namespace foveal {
namespace {

/// One operand of an instruction, and the cotangent of the result.
struct Edge {
  Value result;
  int index;
  Value operand;
  Value cotangent;
};

Value filled(Value like, const Shape& shape, double value) {
  return ops::full(like.program(), {like.dtype(), shape}, value);
}

/// The adjoint of broadcasting from `shape`, which has the rank of `x` or rank 0.
Value sum_to(Value x, const Shape& shape) {
  Dims axes;
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (shape.empty() || shape[axis] == 1) axes.push_back(axis);
  }
  return reshape(reduce(ScalarFn::add, x, axes), shape);
}

/// The adjoint of a slice of `shape` with positive steps: `x` in its place, among `fill`.
Value embed(Value x, double fill, const Dims& starts, const Dims& steps, const Shape& shape) {
  Dims after = shape;
  for (int axis = 0; axis < x.rank(); ++axis)
    after[axis] -= starts[axis] + (x.dim(axis) - 1) * steps[axis] + 1;
  return pad(x, scalar_like(x, fill), starts, after, steps);
}

/// The adjoint of gathering along `axis` of `shape`.
Value scatter_add(Value x, Value indices, int axis, const Shape& shape) {
  const int64_t outer = shape.slice(0, axis).product();
  const int64_t inner = shape.slice(axis + 1, shape.size()).product();
  const Value rows = ops::swap_axes(reshape(x, {outer, indices.size(), inner}), 0, 1);
  const Value sums = scatter(filled(x, {shape[axis], outer, inner}, 0),
                             reshape(indices, {indices.size()}), rows, ScalarFn::add);
  return reshape(ops::swap_axes(sums, 0, 1), shape);
}

/// For each of some terms, all those that are combined with it, combined by a function.
using Grouping = FunctionRef<Value(ScalarFn, Value terms)>;

/// The derivative of each group's product, least or greatest by each of its members.
Value member_derivative(ScalarFn fn, Value members, Grouping group) {
  const auto count = [&](Value flags) {
    return group(ScalarFn::add, cast(flags, members.dtype()));
  };
  if (fn != ScalarFn::mul) {
    const Value wins = ops::equal(members, group(fn, members));
    return ops::where(wins, 1 / count(wins), 0);
  }
  // The product of the others, without dividing by zero.
  const Value is_zero = ops::equal(members, 0);
  const Value divisors = ops::where(is_zero, 1, members);
  const Value zeros = ops::where(is_zero, members, 0);
  // Beside a second zero it is zero too, but its own derivative is not.
  const Value second_zero =
      ops::where(ops::equal(count(is_zero), 2), group(ScalarFn::add, zeros) - zeros, 0);
  const Value other_zeros = ops::where(ops::equal(count(is_zero), 1), 1, second_zero);
  return select(is_zero, group(fn, divisors) * other_zeros, group(fn, members) / divisors);
}

Value rule(const prim::Reshape& /*reshape*/, const Edge& edge) {
  return reshape(edge.cotangent, edge.operand.shape());
}

Value rule(const prim::Bitcast& /*bitcast*/, const Edge& edge) { return edge.cotangent; }

Value rule(const prim::Transpose& view, const Edge& edge) {
  return transpose(edge.cotangent, inverse_permutation(view.order));
}

Value rule(const prim::Broadcast& /*broadcast*/, const Edge& edge) {
  return sum_to(edge.cotangent, edge.operand.shape());
}

Value rule(const prim::Slice& view, const Edge& edge) {
  Dims starts(view.starts), steps(view.steps), reversed;
  for (int axis = 0; axis < steps.size(); ++axis) {
    if (steps[axis] > 0) continue;
    reversed.push_back(axis);
    starts[axis] += (edge.result.dim(axis) - 1) * steps[axis];
    steps[axis] = -steps[axis];
  }
  return embed(ops::flip(edge.cotangent, reversed), 0, starts, steps, edge.operand.shape());
}

Value rule(const prim::Windows& view, const Edge& edge) {
  Value sums = edge.cotangent;
  for (int i = static_cast<int>(view.window.size()) - 1; i >= 0; --i) {
    const int axis = view.first_axis + i;
    const int64_t extent = edge.operand.dim(axis);
    const Value sources = windows(iota(sums.program(), extent), 0, {view.window[i]});
    const Shape shape = sums.shape().slice(0, sums.rank() - 1).with(axis, extent);
    sums = scatter_add(ops::move_axis(sums, -1, axis + 1), sources, axis, shape);
  }
  return sums;
}

Value rule(const prim::Pad& padding, const Edge& edge) {
  const Dims low(padding.low), steps(padding.steps);
  const Shape& inside = edge.result.operand(0).shape();
  if (edge.index == 0) return slice(edge.cotangent, low, inside, steps);
  const Value is_fill =
      embed(filled(edge.cotangent, inside, 0), 1, low, steps, edge.result.shape());
  return sum_to(chain(edge.cotangent, is_fill), {});
}

Value rule(const prim::Concat& joined, const Edge& edge) {
  int64_t begin = 0;
  for (int i = 0; i < edge.index; ++i) begin += edge.result.operand(i).dim(joined.axis);
  return slice(edge.cotangent, joined.axis, begin, begin + edge.operand.dim(joined.axis));
}

Value rule(const prim::Gather& picked, const Edge& edge) {
  return scatter_add(edge.cotangent, edge.result.operand(1), picked.axis, edge.operand.shape());
}

/// Of the updates of one row, only the last has an effect.
Value adjoint_of_replacing(const Edge& edge) {
  const Value cotangent = edge.cotangent, indices = edge.result.operand(1);
  const Shape& updates = edge.result.operand(2).shape();
  if (edge.index == 0) return scatter(cotangent, indices, filled(cotangent, updates, 0));
  const Value order = iota(cotangent.program(), indices.size());
  const Value last = scatter(filled(order, {cotangent.dim(0)}, 0), indices, order);
  const Value is_last = reshape(ops::equal(gather(last, indices, 0), order),
                                Dims::filled(updates.size(), 1).with(0, indices.size()));
  return ops::where(is_last, gather(cotangent, indices, 0), 0);
}

Value rule(const prim::Scatter& update, const Edge& edge) {
  if (!update.combiner) return adjoint_of_replacing(edge);
  const ScalarFn fn = *update.combiner;
  const Value x = edge.result.operand(0), indices = edge.result.operand(1);
  const Value cotangent = edge.index == 0 ? edge.cotangent : gather(edge.cotangent, indices, 0);
  if (fn == ScalarFn::add) return cotangent;
  if (fn != ScalarFn::mul && fn != ScalarFn::min && fn != ScalarFn::max) return {};

  // Each row of `x` is one more member of its group.
  const Value rows = concat({{iota(x.program(), x.dim(0)), indices}}, 0);
  const auto group = [&](ScalarFn by, Value terms) {
    const Value start = filled(x, x.shape(), identity_of(by, x.dtype()));
    return gather(scatter(start, rows, terms, by), rows, 0);
  };
  const Value slopes = member_derivative(fn, concat({{x, edge.result.operand(2)}}, 0), group);
  const int64_t begin = edge.index == 0 ? 0 : x.dim(0);
  return chain(cotangent, slice(slopes, 0, begin, begin + edge.operand.dim(0)));
}

Value rule(const prim::Pointwise& applied, const Edge& edge) {
  if (applied.fn == ScalarFn::cast) return cast(edge.cotangent, info(edge.operand.dtype()).compute);
  Value terms;
  if (applied.fn == ScalarFn::select) {
    const Value condition = edge.result.operand(0);
    terms = edge.index == 1 ? ops::where(condition, edge.cotangent, 0)
                            : ops::where(condition, 0, edge.cotangent);
  } else if (const Value slope = derivative(edge.result, edge.index)) {
    terms = chain(edge.cotangent, slope);
  }
  return terms ? sum_to(terms, edge.operand.shape()) : Value();
}

Value rule(const prim::Reduce& reduction, const Edge& edge) {
  if (reduction.fn == ScalarFn::add) return broadcast(edge.cotangent, edge.operand.shape());
  const auto group = [&](ScalarFn by, Value terms) { return reduce(by, terms, reduction.axes); };
  return chain(edge.cotangent, member_derivative(reduction.fn, edge.operand, group));
}

Value rule(const prim::Cumulative& scan, const Edge& edge) {
  const auto sums_from_the_end = [&](Value terms) {
    return ops::flip(cumulative(ScalarFn::add, ops::flip(terms, {scan.axis}), scan.axis),
                     {scan.axis});
  };
  if (scan.fn == ScalarFn::add) return sums_from_the_end(edge.cotangent);
  if (scan.fn != ScalarFn::mul) return {};
  // The first zero has the products without it as its slopes, and all after it have none.
  const Value x = edge.operand, is_zero = ops::equal(x, 0);
  const Value zeros_so_far = cumulative(ScalarFn::add, cast(is_zero, x.dtype()), scan.axis);
  const Value is_first_zero = is_zero & ops::equal(zeros_so_far, 1);
  const Value without = cumulative(scan.fn, ops::where(is_first_zero, 1, x), scan.axis);
  return select(is_first_zero, sums_from_the_end(edge.cotangent * without),
                sums_from_the_end(edge.cotangent * edge.result) / ops::where(is_zero, 1, x));
}

/// Of host work, only `ops::after` has a gradient.
Value rule(const prim::Host& work, const Edge& edge) {
  if (work.name != ops::after_name) return {};
  return edge.index == 0 ? edge.cotangent
                         : ops::full(edge.result.program(),
                                     {info(edge.operand.dtype()).compute, edge.operand.shape()}, 0);
}

Value rule(const prim::Dot& /*dot*/, const Edge& edge) {
  const Value a = edge.result.operand(0), b = edge.result.operand(1);
  const auto transposed = [](Value x) { return ops::swap_axes(x, -1, -2); };
  if (edge.index == 0) return dot(edge.cotangent, transposed(b));
  if (b.rank() > 2) return dot(transposed(a), edge.cotangent);
  const auto rows = [](Value x) { return ops::flatten(x, x.rank() - 1); };
  return ops::weight_gradient(rows(a), rows(edge.cotangent), {}, 1);
}

Value rule(const prim::Conv& forward, const Edge& edge) {
  if (edge.index == 1) {
    return ops::weight_gradient(edge.result.operand(0), edge.cotangent, forward.window,
                                forward.groups);
  }
  return ops::data_gradient(edge.cotangent, edge.result.operand(1), forward.window, forward.groups,
                            edge.operand.shape());
}

Value rule(const prim::Fft& transform, const Edge& edge) {
  return fft(edge.cotangent, !transform.inverse);
}

}  // namespace

Value adjoint(Value result, int index, Value cotangent) {
  const Edge edge{result, index, result.operand(index), cotangent};
  return std::visit(
      [&](const auto& primitive) -> Value {
        if constexpr (requires { rule(primitive, edge); }) return rule(primitive, edge);
        return {};
      },
      result->primitive);
}

}  // namespace foveal
