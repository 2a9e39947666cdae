#pragma once

#include "ir/primitives.h"

/// Operators that take indices. Negative ones count from the end; one out of range is an error.
namespace foveal::ops {

/// `indices` as int64. One outside [0, extent) fails the run, with a message that calls them
/// `name`.
Value indices_below(Value indices, int64_t extent, std::string name);

/// y[i] is x[i], with indices[i] in place of i's coordinate on `axis`.
Value gather_elements(Value x, Value indices, int64_t axis);
/// The last axis of `indices` holds coordinates on the axes of `x` after the first `batch_axes`.
Value gather_nd(Value x, Value indices, int64_t batch_axes);

/// How updates join the element that they land on, which takes part too.
enum class ScatterMode : uint8_t { replace, add, mul, max, min, mean };
/// A copy of `x` with `updates` where the gather of the same name would read.
Value scatter_elements(Value x, Value indices, Value updates, int64_t axis, ScatterMode mode);
Value scatter_nd(Value x, Value indices, Value updates, ScatterMode mode);
/// A copy of `cache` in which update[b] starts at starts[b] on `axis`, and wraps if `circular`.
Value scatter_runs(Value cache, Value update, Value starts, int64_t axis, bool circular);

/// A new `axis` holds `on` at each index and `off` elsewhere. Any index outside it gives no `on`.
Value one_hot(Value indices, int64_t depth, int64_t axis, Value on, Value off);
/// Zeroes what lies below, or above, the diagonal `k` of each matrix.
Value triangle(Value x, Value k, bool upper);
/// Reverses the first lengths[b] elements of each sequence b.
Value reverse_sequence(Value x, Value lengths, int64_t sequence_axis, int64_t batch_axis);

/// y[s] combines by `fn` the slices of `x` whose id is s. The `ids` cover leading axes; negative
/// ones are skipped. A segment without slices has the finite number nearest to the identity.
Value segment_reduce(ScalarFn fn, Value x, Value ids, int64_t segments);
Value segment_sum(Value x, Value ids, int64_t segments);
/// The `coordinates` [n, rank] in a tensor of `shape`, as row-major positions. If `in_order`, they
/// must rise.
Value flat_positions(Value coordinates, const Shape& shape, bool in_order);
/// Fails the run unless `p` is a permutation.
Value invert_permutation(Value p);
/// Rows of a table that is dealt out to `shards` row by row if `interleaved`, and else in runs.
Value embedding(Value ids, std::span<const Value> shards, bool interleaved);

}  // namespace foveal::ops
