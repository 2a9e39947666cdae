#include "ops/reductions.h"

#include "ops/elementwise.h"
#include "ops/movement.h"

namespace foveal::ops {
namespace {

Value arg_extreme(Value x, int64_t axis, bool largest, bool last) {
  if (!last) return top_k(x, axis, 1, largest);
  return static_cast<double>(x.dim(axis) - 1) - top_k(flip(x, {axis}), axis, 1, largest);
}

/// `x` without the casts that arithmetic on 16-bit floats puts between its steps.
Value before_rounding(Value x) {
  while (x->applies(ScalarFn::cast) && is_float(x.dtype()) && size_of(x.dtype()) >= 2) {
    x = x.operand(0);
  }
  return x;
}

Value running(ScalarFn fn, Value x, int64_t axis, bool exclusive, bool reverse) {
  if (reverse) return flip(running(fn, flip(x, {axis}), axis, exclusive, false), {axis});
  if (exclusive && x.dim(axis) > 0) {
    const Dims none = Dims::filled(x.rank(), 0);
    x = foveal::pad(slice(x, axis, 0, x.dim(axis) - 1), scalar_like(x, identity_of(fn, x.dtype())),
                    none.with(checked_axis(axis, x.rank()), 1), none);
  }
  return cumulative(fn, x, axis);
}

}  // namespace

Value reduce_sum(Value x, const Dims& axes) { return reduce(ScalarFn::add, x, axes); }
Value reduce_prod(Value x, const Dims& axes) { return reduce(ScalarFn::mul, x, axes); }
Value reduce_max(Value x, const Dims& axes) { return reduce(ScalarFn::max, x, axes); }
Value reduce_min(Value x, const Dims& axes) { return reduce(ScalarFn::min, x, axes); }

Value reduce_mean(Value x, const Dims& axes) {
  const int64_t count = x.shape().permuted(checked_axes(axes, x.rank())).product();
  const bool fits_int32 = size_of(x.dtype()) == 1 && count <= INT32_MAX / UINT8_MAX;
  const Value wide = is_integer(x.dtype()) && fits_int32 ? cast(x, DType::i32)
                     : is_signed_int(x.dtype())          ? cast(x, DType::i64)
                     : is_integer(x.dtype())             ? cast(x, DType::u64)
                                                         : widen(x);
  return cast(reduce_sum(wide, axes) / static_cast<double>(count), x.dtype());
}

Value reduce_l1(Value x, const Dims& axes) { return reduce_sum(abs(x), axes); }

Value reduce_l2(Value x, const Dims& axes) {
  return cast(sqrt(reduce_sum_square(widen_to_float(x), axes)), x.dtype());
}

Value reduce_lp(Value x, const Dims& axes, double p) {
  require(p > 0, "expected a positive p, got {}", p);
  if (p == 1) return reduce_l1(x, axes);
  if (p == 2) return reduce_l2(x, axes);
  const Value wide = widen_to_float(x);
  const Value sums = reduce_sum(pow(abs(wide), scalar_like(wide, p)), axes);
  return cast(pow(sums, scalar_like(wide, 1 / p)), x.dtype());
}

Value reduce_sum_square(Value x, const Dims& axes) {
  const Value wide = widen(x);
  return cast(reduce_sum(wide * wide, axes), x.dtype());
}

Value reduce_log_sum(Value x, const Dims& axes) {
  return cast(log(reduce_sum(widen_to_float(x), axes)), x.dtype());
}

Value reduce_log_sum_exp(Value x, const Dims& axes) {
  const Value wide = widen_to_float(x);
  const Value largest = reduce_max(wide, axes);
  const Value shift = where(is_finite(largest), largest, 0);
  return cast(shifted_log_sum_exp(wide - shift, axes) + shift, x.dtype());
}

Value shifted_log_sum_exp(Value x, const Dims& axes) {
  // The terms that are 1 are counted apart, or they would round the small ones away.
  const Value is_largest = equal(x, 0);
  const Value others = reduce_sum(where(is_largest, 0, exp(x)), axes);
  const Value ties = reduce_sum(cast(is_largest, x.dtype()), axes) - 1;
  return pointwise(ScalarFn::log1p, others + ties);
}

Value stable_log(Value x) {
  const Value sums = before_rounding(x);
  const auto* sum = sums->as<prim::Reduce>();
  if (sum == nullptr || sum->fn != ScalarFn::add) return log(x);
  const Value terms = before_rounding(sums.operand(0));
  if (!terms->applies(ScalarFn::exp)) return log(x);
  return cast(reduce_log_sum_exp(terms.operand(0), sum->axes), x.dtype());
}

Value argmax(Value x, int64_t axis, bool last) { return arg_extreme(x, axis, true, last); }
Value argmin(Value x, int64_t axis, bool last) { return arg_extreme(x, axis, false, last); }

Value cumsum(Value x, int64_t axis, bool exclusive, bool reverse) {
  return running(ScalarFn::add, x, axis, exclusive, reverse);
}

Value cumprod(Value x, int64_t axis, bool exclusive, bool reverse) {
  return running(ScalarFn::mul, x, axis, exclusive, reverse);
}

Value log_cumsum_exp(Value x, int64_t axis) {
  // No one shift keeps every prefix in range, so each step doubles the length of the partial sums.
  const int64_t extent = x.dim(axis);
  Value sums = widen_to_float(x);
  for (int64_t length = 1; length < extent; length *= 2) {
    const Value earlier = slice(sums, axis, 0, extent - length);
    const Value joined = log_add_exp(earlier, slice(sums, axis, length, extent));
    sums = concat({{slice(sums, axis, 0, length), joined}}, axis);
  }
  return cast(sums, x.dtype());
}

}  // namespace foveal::ops
