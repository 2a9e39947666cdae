#include "ops/composites.h"

#include <algorithm>

#include "ir/window_bounds.h"
#include "ops/arithmetic.h"

namespace foveal::ops {
namespace {

/// Calls a composite on `operands`, the first of which sets the type; narrow floats are widened.
template <class T>
Value call_widened(T composite, std::vector<Value> operands, const Shape& shape) {
  const DType dtype = operands.front().dtype();
  for (Value& operand : operands) operand = cast(operand, info(operand.dtype()).compute);
  const Type type{info(dtype).compute, shape};
  return cast(call(std::make_shared<T>(std::move(composite)), operands, {type}).front(), dtype);
}

void require_float(Value x) { require(is_float(x.dtype()), "expected floats, got {}", x.type()); }

}  // namespace

std::vector<Value> Softmax::decompose(std::span<const Value> operands) const {
  const Value x = operands[0];
  const Value powers = exp(x - reduce(ScalarFn::max, x, {axis}));
  return {powers / reduce(ScalarFn::add, powers, {axis})};
}

Value softmax(Value x, int64_t axis) {
  require_float(x);
  return call_widened(Softmax(checked_axis(axis, x.rank())), {x}, x.shape());
}

std::vector<Value> Normalize::decompose(std::span<const Value> operands) const {
  const Value x = operands[0];
  const auto count = static_cast<double>(x.shape().permuted(axes).product());
  const auto mean = [&](Value terms) { return reduce(ScalarFn::add, terms, axes) / count; };
  const Value deviation = centre ? x - mean(x) : x;
  return {deviation / sqrt(mean(deviation * deviation) + epsilon)};
}

Value normalize(Value x, const Dims& axes, double epsilon, bool centre) {
  require_float(x);
  Dims sorted = axes;
  for (int64_t& axis : sorted) axis = checked_axis(axis, x.rank());
  std::ranges::sort(sorted);
  require(std::ranges::adjacent_find(sorted) == sorted.end(), "axes {} repeat", axes);
  return call_widened(Normalize(sorted, epsilon, centre), {x}, x.shape());
}

std::vector<Value> Pool::decompose(std::span<const Value> operands) const {
  // One axis at a time, which is less work and keeps the rank low.
  Value x = operands[0];
  const Value fill = scalar_like(x, identity_of(fn, x.dtype()));
  const Dims none = Dims::filled(x.rank(), 0);
  for (int axis = 1; const WindowAxis& along : window) {
    x = pad(x, fill, none.with(axis, along.pad_low), none.with(axis, along.pad_high));
    x = windows(x, axis++, {{along.size, along.stride, along.dilation}});
    x = reshape(reduce(fn, x, {-1}), x.shape().slice(0, x.rank() - 1));
  }
  return {x};
}

Value pool(ScalarFn fn, Value x, const Window& window) {
  require(x.rank() == std::ssize(window) + 2, "expected an input of rank {}, got {}",
          window.size() + 2, x.rank());
  Shape shape = x.shape();
  for (int axis = 1; const WindowAxis& along : window) {
    shape[axis] = along.positions(shape[axis]);
    ++axis;
  }
  return call_widened(Pool(fn, shape.contains(0) ? window : bounded_window(window, x.type())), {x},
                      shape);
}

std::vector<Value> Resample::decompose(std::span<const Value> operands) const {
  const Value x = operands[0];
  const Value weights =
      reshape(operands[2], operands[2].shape() + Dims::filled(x.rank() - axis - 1, 1));
  const Value sums = reduce(ScalarFn::add, gather(x, operands[1], axis) * weights, {axis + 1});
  return {reshape(sums, x.shape().with(axis, weights.dim(0)))};
}

Value resample(Value x, int64_t axis, const Tensor& indices, const Tensor& weights) {
  require_float(x);
  require(indices.rank() == 2 && indices.type() == Type{DType::i64, weights.shape()},
          "expected tables of one shape [extent, taps], got {} and {}", indices.type(),
          weights.type());
  const int along = checked_axis(axis, x.rank());
  for (const int64_t index : indices.elements<int64_t>()) {
    require(index >= 0 && index < x.dim(along), "cannot resample element {} of {}", index,
            x.dim(along));
  }
  Program& program = x.program();
  const Value taps = program.constant(indices);
  return call_widened(Resample(along),
                      {x, taps, program.constant(weights.converted(info(x.dtype()).compute))},
                      x.shape().with(along, indices.shape()[0]));
}

std::vector<Value> Attention::decompose(std::span<const Value> operands) const {
  Value scores = dot(operands[0], operands[1]) * scale;
  if (operands.size() > 3) scores = scores + operands[3];
  const Value shares = softmax(scores, -1);
  return {dot(nan_as_zero ? where(equal(shares, shares), shares, 0) : shares, operands[2])};
}

Value attention(Value query, Value keys, Value values, Value bias, double scale, bool nan_as_zero) {
  require_float(query);
  const Shape batch = query.shape().slice(0, query.rank() - 2);
  require(keys.shape() == batch + Shape{query.dim(-1), values.dim(-2)} &&
              values.shape() == batch + Shape{keys.dim(-1), values.dim(-1)},
          "queries {}, keys {} and values {} do not fit together", query.shape(), keys.shape(),
          values.shape());
  std::vector<Value> operands{query, keys, values};
  if (bias) operands.push_back(broadcast(bias, query.shape().with(-1, keys.dim(-1))));
  return call_widened(Attention(scale, nan_as_zero), operands,
                      query.shape().with(-1, values.dim(-1)));
}

}  // namespace foveal::ops
