#include "ops/linear.h"

#include <algorithm>

#include "ops/elementwise.h"
#include "ops/geometry.h"
#include "ops/movement.h"
#include "ops/recurrent.h"

namespace foveal::ops {
namespace {

Value scaled(Value x, double factor) {
  return factor == 1 ? x : cast(widen_to_float(x) * factor, x.dtype());
}

}  // namespace

Value matmul(Value a, Value b) {
  if (a.rank() == 1 && b.rank() == 1) return squeeze(matmul(unsqueeze(a, {0}), b), {0});
  if (a.rank() == 1) return squeeze(dot(unsqueeze(a, {0}), b), {-2});
  if (b.rank() == 1) return squeeze(dot(a, unsqueeze(b, {1})), {-1});
  return dot(a, b);
}

Value gemm(Value a, Value b, Value c, double alpha, double beta) {
  require(b.rank() == 2, "expected a matrix to multiply by, got {}", b.shape());
  const Value left = widen(a);
  const Value product = scaled(matmul(left, widen(b)), alpha);
  if (!c || beta == 0) return cast(product, a.dtype());
  require(broadcast_shapes(product.shape(), c.shape()) == product.shape(),
          "a bias of shape {} does not broadcast to {}", c.shape(), product.shape());
  return cast(product + scaled(widen(c), beta), a.dtype());
}

Value conv_transpose(Value x, Value weights, const Window& window, int64_t groups) {
  const int rank = x.rank();
  require(weights.rank() == rank && rank == std::ssize(window) + 2,
          "expected an input and weights of rank {}, got ranks {} and {}", window.size() + 2, rank,
          weights.rank());
  require(weights.dim(0) == x.dim(-1), "expected {} input channels, got {}", weights.dim(0),
          x.dim(-1));
  require(groups > 0 && x.dim(-1) % groups == 0, "{} input channels do not divide into {} groups",
          x.dim(-1), groups);
  const Shape kernel = weights.shape().slice(2, rank);
  const int64_t depth = x.dim(-1) / groups;
  const Value grouped =
      reshape(flip(weights, Dims::range(2, rank)), Shape{groups, depth, weights.dim(1)} + kernel);
  const Value mirrored = reshape(transpose(grouped, Dims::range(3, rank + 1) + Dims{1, 0, 2}),
                                 kernel + Shape{depth, groups * weights.dim(1)});

  Window spread;
  Dims crop_low = Dims::filled(rank, 0);
  Dims crop_high = crop_low;
  for (int axis = 1; const WindowAxis& along : window) {
    const int64_t low = along.span() - 1 - along.pad_low;
    const int64_t high = along.span() - 1 - along.pad_high;
    crop_low[axis] = std::min<int64_t>(low, 0);
    crop_high[axis] = std::min<int64_t>(high, 0);
    spread.push_back({along.size, 1, along.dilation, low - crop_low[axis], high - crop_high[axis],
                      along.stride});
    ++axis;
  }
  return pad(conv(x, mirrored, spread, groups), crop_low, crop_high, PadMode::constant);
}

Value adder_conv(Value x, Value weights, const Window& window, int64_t groups) {
  const Type type = conv(x, weights, window, groups).type();
  if (type.size() == 0) return zeros(x.program(), type);
  const int64_t filters = weights.dim(-1) / groups;
  const int64_t depth = weights.size() / weights.dim(-1);
  const Value patches = reshape(padded_windows(x, scalar_like(x, 0), window),
                                {type.size() / weights.dim(-1), groups, depth});
  const Value listed =
      reshape(move_axis(move_axis(weights, -2, 0), -1, 0), {groups, filters, depth});
  // One filter of each group at a time, so that the differences take no more room than the patches.
  const LoopResults run = over_time({{swap_axes(listed, 0, 1)}}, {}, [&](auto filter, auto) {
    return LoopStep{{}, {}, {reduce(ScalarFn::add, abs(patches - filter[0]), {2})}};
  });
  return reshape(-move_axis(run.stacked[0], 0, -1), type.shape);
}

Value bias_add(Value x, Value bias) {
  if (!bias) return x;
  require(bias.shape() == Shape{x.dim(-1)}, "expected a bias of shape [{}], got {}", x.dim(-1),
          bias.shape());
  return x + bias;
}

}  // namespace foveal::ops
