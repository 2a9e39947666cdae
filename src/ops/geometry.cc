#include "ops/geometry.h"

#include <algorithm>
#include <utility>

namespace foveal::ops {
namespace {

/// A negative total all goes to the end.
void share_padding(WindowAxis& along, int64_t total, bool more_at_end) {
  const int64_t shared = std::max<int64_t>(total, 0);
  along.pad_low = more_at_end ? shared / 2 : shared - shared / 2;
  along.pad_high = total - along.pad_low;
}

}  // namespace

void pad_to_same(WindowAxis& along, int64_t extent, bool more_at_end) {
  const int64_t last_start = (ceil_div(extent, along.stride) - 1) * along.stride;
  share_padding(along, std::max<int64_t>(last_start + along.span() - extent, 0), more_at_end);
}

void cut_transposed(WindowAxis& along, int64_t extent, int64_t wanted, int64_t extra,
                    bool more_at_end) {
  const int64_t surplus = checked_mul(extent, along.stride) - wanted;
  share_padding(along, checked_add(surplus, along.span() - along.stride + extra), more_at_end);
}

Value padded_windows(Value x, Value fill, Window window) {
  Dims low = Dims::filled(x.rank(), 0);
  Dims high = low;
  for (int axis = 1; WindowAxis & along : window) {
    low[axis] = std::exchange(along.pad_low, 0);
    high[axis++] = std::exchange(along.pad_high, 0);
  }
  return windows(pad(x, fill, low, high), 1, window);
}

Value window_first(Value weights) {
  return transpose(weights, Dims::range(2, weights.rank()) + Dims{1, 0});
}

Value per_channel(Value values, int rank) {
  return reshape(values, Shape{values.size()} + Dims::filled(std::max(rank - 2, 0), 1));
}

}  // namespace foveal::ops
