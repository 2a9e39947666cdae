#include "ops/image.h"

#include <algorithm>
#include <cmath>

#include "ops/checks.h"
#include "ops/elementwise.h"
#include "ops/geometry.h"
#include "ops/indexing.h"
#include "ops/movement.h"

namespace foveal::ops {
namespace {

/// Combines each run of `size` elements. A round joins a few shifted copies of the round before,
/// which make one pointwise step.
Value sliding(ScalarFn fn, Value x, int axis, int64_t size) {
  constexpr int64_t copies = 5;
  for (int64_t covered = 1; covered < size; covered *= copies) {
    const int64_t reach = std::min(size, covered * copies) - covered;
    const int64_t extent = x.dim(axis) - reach;
    Value joined = slice(x, axis, reach, reach + extent);
    for (int64_t shift = 0; shift < reach; shift += covered)
      joined = pointwise(fn, joined, slice(x, axis, shift, shift + extent));
    x = joined;
  }
  return x;
}

/// Where the points of a grid lie on one axis of an image, as [R, points].
struct Places {
  Value below;
  Value above;
  Value fraction;
  Value is_inside;
};

Places places_of(Value first, Value last, int64_t points, int64_t extent, bool is_nearest) {
  const auto end = static_cast<double>(extent - 1);
  const Value steps = cast(positions(first.program(), points, 1, 2), first.dtype());
  const Value at =
      points == 1 ? (first + last) * (end / 2)
                  : first * end + steps * ((last - first) * end / static_cast<double>(points - 1));
  const Value is_inside = (at >= 0) & (at <= end);
  const Value safe = where(is_inside, at, 0);
  const Value whole = is_nearest ? round_away_from_zero(safe) : floor(safe);
  const Value below = cast(whole, DType::i64);
  return {below, minimum(below + 1, end), safe - whole, is_inside};
}

}  // namespace

Value rotate(Value image, int quarter_turns) {
  if (quarter_turns % 2 == 0) return quarter_turns == 0 ? image : flip(image, {0, 1});
  return swap_axes(flip(image, {quarter_turns == 1 ? 0 : 1}), 0, 1);
}

Value morphology(ScalarFn fn, Value image, int64_t before, int64_t after) {
  if (image.size() == 0) return image;
  Value x = widen(image);
  Dims low = Dims::filled(x.rank(), 0);
  Dims high = low;
  for (const int axis : {0, 1}) {
    low[axis] = std::min(before, x.dim(axis) - 1);
    high[axis] = std::min(after, x.dim(axis) - 1);
  }
  x = foveal::pad(x, scalar_like(x, identity_of(fn, x.dtype())), low, high);
  for (const int axis : {0, 1}) x = sliding(fn, x, axis, low[axis] + 1 + high[axis]);
  return cast(x, image.dtype());
}

Value exceeds(Value image, double level) {
  if (is_float(image.dtype())) return widen(image) > level;
  if (level >= lowest_value(image.dtype()) && level < highest_value(image.dtype()))
    return image > std::floor(level);
  return full(image.program(), {DType::boolean, image.shape()}, level < 0 ? 1 : 0);
}

Value premultiply_alpha(Value image, Value alpha) {
  return cast(to_floats(image) * to_floats(alpha) * (1.0 / 255) + 0.5, image.dtype());
}

Value blend(Value front, Value back, Value share, double whole) {
  const Value base = to_floats(back);
  const Value weight = affine(cast(share, base.dtype()), 1 / whole);
  return from_floats(base + (to_floats(front) - base) * weight, front.dtype());
}

Value crop_and_resize(Value x, Value boxes, Value images, const CropGrid& grid) {
  require(x.rank() == 4 && x.dim(1) > 0 && x.dim(2) > 0, "expected images [N, H, W, C], got {}",
          x.shape());
  require_rank(images, "the box indices", 1);
  require_shape(boxes, "the boxes", {images.size(), 4});
  const std::vector<Value> sides = split(cast(boxes, DType::f32), 1, 4);
  const Places ys = places_of(sides[0], sides[2], grid.height, x.dim(1), grid.is_nearest);
  const Places xs = places_of(sides[1], sides[3], grid.width, x.dim(2), grid.is_nearest);
  const Value tops = unsqueeze(indices_below(images, x.dim(0), "the box indices"), {1}) *
                     static_cast<double>(x.dim(1));
  const auto pixels = [&](Value rows, Value columns) {
    const Value starts = unsqueeze((tops + rows) * static_cast<double>(x.dim(2)), {2});
    return cast(gather(flatten(x, 3), starts + unsqueeze(columns, {1}), 0), DType::f32);
  };
  const auto along_row = [&](Value rows) {
    return blend(pixels(rows, xs.above), pixels(rows, xs.below), unsqueeze(xs.fraction, {1, 3}), 1);
  };
  const Value y = grid.is_nearest ? pixels(ys.below, xs.below)
                                  : blend(along_row(ys.above), along_row(ys.below),
                                          unsqueeze(ys.fraction, {2, 3}), 1);
  return where(unsqueeze(ys.is_inside, {2, 3}) & unsqueeze(xs.is_inside, {1, 3}), y, grid.fill);
}

Value image_patches(Value x, const Window& window) {
  return merge_from(move_axis(padded_windows(x, scalar_like(x, 0), window), 3, -1), 3);
}

}  // namespace foveal::ops
