#include <algorithm>

#include "ir/emit.h"
#include "ir/window_bounds.h"

namespace foveal {
namespace {

Value emit_pointwise(ScalarFn fn, DType dtype, std::vector<Value> operands) {
  Shape shape;
  for (const Value operand : operands) shape = broadcast_shapes(shape, operand.shape());
  for (Value& operand : operands) {
    const bool is_scalar = operand.size() == 1 && shape.product() != 1;
    if (operand.rank() > 0)
      operand = is_scalar ? reshape(operand, {}) : with_rank(operand, shape.size());
  }
  return emit(prim::Pointwise{fn}, {dtype, shape}, operands);
}

Value apply(ScalarFn fn, std::vector<Value> operands) {
  const DType dtype = operands.front().dtype();
  require(info(fn).arity == std::ssize(operands) && fn != ScalarFn::cast,
          "{} takes {} operands, got {}", fn, info(fn).arity, operands.size());
  require_same_dtype(operands.front(), operands.back());
  scalar_loop(fn, info(dtype).compute);
  for (Value& operand : operands) operand = widen(operand);
  if (info(fn).gives_boolean) return emit_pointwise(fn, DType::boolean, std::move(operands));
  return cast(emit_pointwise(fn, info(dtype).compute, std::move(operands)), dtype);
}

void require_number(Value x) {
  require(is_float(x.dtype()) || is_integer(x.dtype()), "expected numbers, got {}", x.type());
}

}  // namespace

Value pointwise(ScalarFn fn, Value x) { return apply(fn, {x}); }
Value pointwise(ScalarFn fn, Value a, Value b) { return apply(fn, {a, b}); }

Value select(Value condition, Value if_true, Value if_false) {
  require(condition.dtype() == DType::boolean, "expected a bool condition, got {}",
          condition.type());
  require_same_dtype(if_true, if_false);
  const DType dtype = if_true.dtype();
  if (size_of(dtype) > 8) {
    // Too wide for any register: strings and complex128.
    const Shape shape =
        broadcast_shapes(condition.shape(), broadcast_shapes(if_true.shape(), if_false.shape()));
    const auto flat = [&](Value x) { return reshape(broadcast(x, shape), {shape.product()}); };
    const Value first = iota(condition.program(), shape.product());
    const Value second =
        pointwise(ScalarFn::add, first, scalar_like(first, static_cast<double>(first.size())));
    return reshape(gather(concat({{flat(if_true), flat(if_false)}}, 0),
                          select(flat(condition), first, second), 0),
                   shape);
  }
  DType carrier = dtype == DType::c64 ? DType::u64 : dtype;
  if (info(dtype).compute != dtype) carrier = size_of(dtype) == 1 ? DType::u8 : DType::u16;
  return bitcast(emit_pointwise(ScalarFn::select, carrier,
                                {condition, bitcast(if_true, carrier), bitcast(if_false, carrier)}),
                 dtype);
}

Value cast(Value x, DType dtype) {
  if (dtype == x.dtype()) return x;
  for (const DType side : {x.dtype(), dtype}) {
    require(is_float(side) || is_integer(side) || side == DType::boolean, "cannot cast {} to {}",
            x.dtype(), dtype);
  }
  return emit(prim::Pointwise{ScalarFn::cast}, {dtype, x.shape()}, {x});
}

Value reduce(ScalarFn fn, Value x, const Dims& axes) {
  const Value wide = widen(x);
  const double identity = identity_of(fn, wide.dtype());
  Shape shape = x.shape();
  for (const int64_t axis : axes) shape[checked_axis(axis, x.rank())] = 1;
  Dims reduced;
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (shape[axis] != x.dim(axis)) reduced.push_back(axis);
  }
  if (reduced.empty()) return x;
  if (x.size() == 0) return broadcast(scalar_like(x, identity), shape);
  return cast(emit(prim::Reduce{fn, reduced}, {wide.dtype(), shape}, {wide}), x.dtype());
}

Value cumulative(ScalarFn fn, Value x, int64_t axis) {
  const Value wide = widen(x);
  scalar_loop(fn, wide.dtype());
  return cast(emit(prim::Cumulative{fn, checked_axis(axis, x.rank())}, wide.type(), {wide}),
              x.dtype());
}

Value top_k(Value x, int64_t axis, int64_t k, bool largest) {
  const int along = checked_axis(axis, x.rank());
  require(k >= 0 && k <= x.dim(along), "cannot take {} of the {} elements on axis {}", k,
          x.dim(along), axis);
  return emit(prim::TopK{along, largest}, {DType::i64, x.shape().with(along, k)}, {widen(x)});
}

Value dot(Value a, Value b) {
  require_same_dtype(a, b);
  require_number(a);
  require(a.rank() >= 2 && b.rank() >= 2 && a.dim(-1) == b.dim(-2), "cannot multiply {} by {}",
          a.shape(), b.shape());
  const Shape b_batch = b.shape().slice(0, b.rank() - 2);
  const Shape batch = broadcast_shapes(a.shape().slice(0, a.rank() - 2), b_batch);
  const Shape shape = batch + Shape{a.dim(-2), b.dim(-1)};
  if (a.dim(-1) == 0) return broadcast(scalar_like(a, 0), shape);

  const Shape b_matrix{b.dim(-2), b.dim(-1)};
  const Value left = broadcast(widen(a), batch + Shape{a.dim(-2), a.dim(-1)});
  const Value right =
      b_batch.product() == 1 ? reshape(widen(b), b_matrix) : broadcast(widen(b), batch + b_matrix);
  return cast(emit(prim::Dot{}, {left.dtype(), shape}, {left, right}), a.dtype());
}

Value conv(Value x, Value weights, const Window& window, int64_t groups) {
  require_same_dtype(x, weights);
  require_number(x);
  const int rank = static_cast<int>(window.size()) + 2;
  require(x.rank() == rank && weights.rank() == rank,
          "expected an input and weights of rank {}, got ranks {} and {}", rank, x.rank(),
          weights.rank());
  require(groups > 0 && weights.dim(-1) % groups == 0,
          "{} output channels do not divide into {} groups", weights.dim(-1), groups);
  require(x.dim(-1) == checked_mul(weights.dim(-2), groups),
          "expected {} input channels ({} in each of {} groups), got {}",
          checked_mul(weights.dim(-2), groups), weights.dim(-2), groups, x.dim(-1));
  Shape shape = x.shape().with(-1, weights.dim(-1));
  for (int axis = 0; axis < rank - 2; ++axis) {
    require(window[axis].size == weights.dim(axis), "expected weights of size {}, got {}",
            window[axis].size, weights.dim(axis));
    shape[axis + 1] = window[axis].positions(x.dim(axis + 1));
  }
  if (x.size() == 0 || shape.contains(0)) return broadcast(scalar_like(x, 0), shape);
  const Value wide = widen(x);
  return cast(emit(prim::Conv{bounded_window(window, wide.type()), groups}, {wide.dtype(), shape},
                   {wide, widen(weights)}),
              x.dtype());
}

Value fft(Value x, bool inverse) {
  require(is_float(x.dtype()) && x.rank() >= 2 && x.dim(-1) == 2,
          "expected floats of shape [..., n, 2], got {}", x.type());
  const Value wide = widen(x);
  return cast(emit(prim::Fft{inverse}, wide.type(), {wide}), x.dtype());
}

}  // namespace foveal
