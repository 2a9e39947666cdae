#include <cmath>

#include "library/family.h"
#include "library/options.h"
#include "ops/checks.h"
#include "ops/elementwise.h"
#include "ops/indexing.h"
#include "ops/pooling.h"
#include "ops/reductions.h"

namespace foveal::library {
namespace {

Window pool_window(const Call& call, Value x) {
  const Shape spatial = x.shape().slice(1, 3);
  if (call.flag("global_pool")) return {{.size = spatial[0]}, {.size = spatial[1]}};
  return window_of(call, spatial, call.each("size", 2, 1));
}

/// `pool` takes and gives channels last.
Body pooling(Value (*pool)(const Call& call, Value x)) {
  return [=](const Call& call) {
    return from_channels_last(
        call, finished(call, pool(call, to_channels_last(call, real_input(call, 0)))));
  };
}

Value maxima(const Call& call, Value x) {
  if (!call.flag("propagate_nan") && is_float(x.dtype()))
    x = ops::where(ops::equal(x, x), x, -HUGE_VAL);
  if (call.flag("global_pool")) return ops::reduce_max(x, {1, 2});
  return ops::max_pool(x, pool_window(call, x), call.flag("ceil_mode"));
}

Value means(const Call& call, Value x) {
  if (call.flag("global_pool")) return ops::reduce_mean(ops::to_floats(x), {1, 2});
  return ops::avg_pool(ops::to_floats(x), pool_window(call, x), call.flag("ceil_mode"),
                       call.flag("count_padding"));
}

Value norms(const Call& call, Value x) {
  const Value wide = ops::to_floats(x);
  if (call.flag("mean")) return ops::sqrt(means(call, wide * wide));
  return ops::lp_pool(wide, pool_window(call, x), call.flag("ceil_mode"), 2);
}

Results maxima_and_winners(const Call& call) {
  const Value x = to_channels_last(call, call.numeric(0));
  const Window window = pool_window(call, x);
  const Value plane =
      reshape(iota(call.program(), x.dim(1) * x.dim(2)), {1, x.dim(1), x.dim(2), 1});
  // Floats are quicker, as long as they tell the places apart.
  const Value labels = plane.size() <= 1 << 24 ? cast(plane, DType::f32) : plane;
  const Value winners = ops::max_pool_winners(x, labels, window, call.flag("ceil_mode"));
  return {from_channels_last(call, ops::max_pool(x, window, call.flag("ceil_mode"))),
          from_channels_last(call, cast(winners, DType::i64))};
}

Shape unpooled_size(const Call& call, Value x) {
  if (call.has("size")) return call.each("size", 2, 0);
  const Dims scale = call.each("scale", 2, 1);
  const Dims shorter = call.each("pad_out", 2, 0);
  Shape size;
  for (const int axis : {0, 1}) {
    require(shorter[axis] == 0 || (shorter[axis] == 1 && scale[axis] == 2),
            "attribute 'pad_out': expected 0, or 1 with a scale of 2, got {}", shorter);
    size.push_back(checked_mul(x.dim(2 + axis), scale[axis]) - shorter[axis]);
  }
  return size;
}

Value unpooled(const Call& call) {
  const Value x = call.ranked(call.numeric(0), 0, 4);
  const Shape planes = x.shape().slice(0, 2);
  const Shape size = unpooled_size(call, x);
  const Value starts = reshape(iota(call.program(), planes.product()), planes + Shape{1, 1}) *
                       static_cast<double>(size.product());
  const Value within = ops::indices_below(call.integers(1), size.product(), "input 'indices'");
  ops::require_shape(within, "input 'indices'", x.shape());
  return ops::max_unpool(x, starts + within, planes + size);
}

Value pyramid(const Call& call) {
  return ops::spatial_pyramid_pool(to_channels_last(call, call.floats(0)),
                                   call.at_least("levels", 1), call.text("mode") == "average");
}

}  // namespace

void add_pools(Family family) {
  const Declarations geometry = Declarations{integers("size", unset), integers("stride", unset),
                                             flag("ceil_mode"), flag("global_pool"), layout} +
                                padding();
  const Declarations options = geometry + fused_activation() + quantized_ends();
  family.add(
      "max_pool(x) -> y", options + Declarations{flag("propagate_nan", true)},
      "The largest in each window, or in each whole image; the stride is the size if left out.",
      pooling(maxima));
  family.add("avg_pool(x) -> y", options + Declarations{flag("count_padding")},
             "The mean of each window of max_pool.", pooling(means));
  family.add("l2_pool(x) -> y", options + Declarations{flag("mean")},
             "The root of the sum, or of the mean, of the squares in each window of max_pool.",
             pooling(norms));
  family.add("max_pool_with_argmax(x) -> y, indices", geometry,
             "max_pool, and the first winner of each window as row * W + column.",
             maxima_and_winners);
  family.add("max_unpool(x, indices) -> y",
             {integers("size", unset), integers("scale", "2"), integers("pad_out", "0")},
             "Zeros, with x [N, C, H, W] at its indices in each plane; a plane has the size, or "
             "else scale * (H, W) - pad_out.",
             unpooled);
  family.add("spatial_pyramid_pool(x) -> y",
             {integer("levels", required), choice("mode", "max average"), layout},
             "Pools into 1, 2 x 2, 4 x 4 and more bins, and joins them all as [N, features].",
             pyramid);
}

}  // namespace foveal::library
