#pragma once

#include "ir/primitives.h"

/// Operators whose result has an extent that depends on data. Each fetches only that extent.
namespace foveal::ops {

/// The int64 coordinates of the elements that are not zero, as [count, rank].
Value nonzero(Value x);
/// The slices along `axis` where the vector `condition` is true. It may be shorter than the axis.
Value compress(Value x, Value condition, int64_t axis);
/// start, start + step, ... up to but without `limit`, for scalars of one type.
Value arange(Value start, Value limit, Value step);

struct Unique {
  Value values;
  Value first_indices;  ///< Where each value first comes in the input.
  Value inverse;        ///< Which value each slice of the input is.
  Value counts;
};
/// The distinct slices along `axis`, in rising order if `sorted` and else as they first come.
Unique unique(Value x, int64_t axis, bool sorted);

}  // namespace foveal::ops
