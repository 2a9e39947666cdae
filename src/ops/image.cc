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

Value with_channels(Value image) { return image.rank() == 2 ? unsqueeze(image, {2}) : image; }

Value rotate(Value image, int quarter_turns) {
  if (quarter_turns % 2 == 0) return quarter_turns == 0 ? image : flip(image, {0, 1});
  return swap_axes(flip(image, {quarter_turns == 1 ? 0 : 1}), 0, 1);
}

std::vector<Value> ExtremePlaces::decompose(std::span<const Value> operands) const {
  return {concat({{top_k(operands[0], 0, 1, false), top_k(operands[0], 0, 1, true)}}, 0)};
}

Value extreme_places(Value pixels) {
  return call(std::make_shared<ExtremePlaces>(), {{pixels}}, {{DType::i64, {2}}}).front();
}

Value exceeds(Value image, double level) {
  if (is_float(image.dtype())) return widen(image) > level;
  if (level >= lowest_value(image.dtype()) && level < highest_value(image.dtype()))
    return image > std::floor(level);
  return full(image.program(), {DType::boolean, image.shape()}, level < 0 ? 1 : 0);
}

std::vector<Value> AlphaBlend::decompose(std::span<const Value> operands) const {
  const Value back = operands.size() > 2 ? operands[2] : scalar_like(operands[0], 0);
  return {blend(operands[0], back, operands[1], UINT8_MAX)};
}

Value alpha_blend(Value front, Value alpha, Value back) {
  std::vector operands{with_channels(front), with_channels(alpha)};
  if (back) operands.push_back(with_channels(broadcast(back, front.shape())));
  return reshape(call(std::make_shared<AlphaBlend>(), operands, {operands[0].type()}).front(),
                 front.shape());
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
