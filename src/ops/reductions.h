#pragma once

#include "ir/primitives.h"

/// The reduced axes stay, with extent 1.
namespace foveal::ops {

Value reduce_sum(Value x, const Dims& axes);
Value reduce_prod(Value x, const Dims& axes);
Value reduce_max(Value x, const Dims& axes);
Value reduce_min(Value x, const Dims& axes);
Value reduce_mean(Value x, const Dims& axes);
Value reduce_l1(Value x, const Dims& axes);
Value reduce_l2(Value x, const Dims& axes);
Value reduce_lp(Value x, const Dims& axes, double p);
Value reduce_sum_square(Value x, const Dims& axes);
Value reduce_log_sum(Value x, const Dims& axes);
Value reduce_log_sum_exp(Value x, const Dims& axes);
/// The same, for floats from which their largest has been subtracted.
Value shifted_log_sum_exp(Value x, const Dims& axes);
/// The logarithm. That of a sum of exponentials, as in a log-softmax that is spelled out, is taken
/// as `reduce_log_sum_exp`, which keeps its small terms.
Value stable_log(Value x);

/// The int64 index of the first, or the last, of the largest or smallest elements.
Value argmax(Value x, int64_t axis, bool last);
Value argmin(Value x, int64_t axis, bool last);

/// With `exclusive`, an element takes no part in its own result; `reverse` starts from the end.
Value cumsum(Value x, int64_t axis, bool exclusive, bool reverse);
Value cumprod(Value x, int64_t axis, bool exclusive, bool reverse);
Value log_cumsum_exp(Value x, int64_t axis);

}  // namespace foveal::ops
