#include "ops/warp.h"

#include <algorithm>
#include <cmath>

#include "ops/checks.h"
#include "ops/elementwise.h"
#include "ops/image.h"
#include "ops/movement.h"

namespace foveal::ops {
namespace {

/// Of the 9 elements of a matrix, by its cofactors.
Value inverse_of_3x3(Value m) {
  const auto shifted = [&](int64_t down, int64_t across) {
    std::vector<int64_t> indices;
    for (int64_t i = 0; i < 9; ++i)
      indices.push_back((i % 3 + down) % 3 * 3 + (i / 3 + across) % 3);
    return gather(m, m.program().constant(Tensor::of({9}, indices)), 0);
  };
  const Value adjugate = shifted(1, 1) * shifted(2, 2) - shifted(1, 2) * shifted(2, 1);
  return adjugate / reduce(ScalarFn::add, slice(adjugate * shifted(0, 0), 0, 0, 3), {0});
}

}  // namespace

std::vector<Value> Warp::decompose(std::span<const Value> operands) const {
  const Value image = operands[0];
  const std::vector<Value> m = split(operands[1], 0, 9);
  const Value x = cast(positions(image.program(), options.width, 1, 2), DType::f32);
  const Value y = cast(positions(image.program(), options.height, 0, 2), DType::f32);
  const auto mapped = [&](int i) { return x * m[i] + (y * m[i + 1] + m[i + 2]); };
  const auto place = [&](int axis) {
    Value at = mapped(axis == 0 ? 3 : 0);
    if (options.has_perspective) at = at / mapped(6);
    // Far outside, one place is as good as another. NaN counts as that.
    return minimum(where(at > -2, at, -2), static_cast<double>(image.dim(axis)));
  };
  const auto pixels = [&](Value row, Value column) {
    const Value inner_row = clip(row, 0, static_cast<double>(image.dim(0) - 1));
    const Value inner_column = clip(column, 0, static_cast<double>(image.dim(1) - 1));
    const Value index = cast(inner_row, DType::i64) * static_cast<double>(image.dim(1)) +
                        cast(inner_column, DType::i64);
    const Value found = gather(flatten(image, 2), index, 0);
    if (options.repeats_edge) return found;
    const Value is_inside = equal(row, inner_row) & equal(column, inner_column);
    return where(unsqueeze(is_inside, {2}), found, options.fill);
  };
  const Value v = place(0);
  const Value u = place(1);
  if (options.is_nearest) return {pixels(round(v), round(u))};
  const auto along = [&](Value row) {
    return blend(to_floats(pixels(row, floor(u) + 1)), pixels(row, floor(u)),
                 unsqueeze(u - floor(u), {2}), 1);
  };
  return {from_floats(blend(along(floor(v) + 1), along(floor(v)), unsqueeze(v - floor(v), {2}), 1),
                      image.dtype())};
}

Value warp(Value image, Value matrix, bool is_inverse, WarpOptions options) {
  require_shape(matrix, "the matrix", {options.has_perspective ? 3 : 2, 3});
  const Type result{image.dtype(), image.shape().with(0, options.height).with(1, options.width)};
  result.check();
  if (result.size() == 0) return zeros(image.program(), result);
  require(image.size() > 0, "cannot warp the empty {} to {}", image.shape(), result.shape);
  if (is_integer(image.dtype())) {
    require(!std::isnan(options.fill), "an image of {} cannot be filled with NaN", image.dtype());
    options.fill = std::clamp(std::nearbyint(options.fill), lowest_value(image.dtype()),
                              highest_value(image.dtype()));
  }

  Value m = reshape(cast(matrix, DType::f64), {matrix.size()});
  if (!options.has_perspective)
    m = concat({{m, m.program().constant(Tensor::of<double>({3}, {0, 0, 1}))}}, 0);
  if (!is_inverse) m = inverse_of_3x3(m);
  const Value x = with_channels(widen(image));
  const Value warped = call(std::make_shared<Warp>(options), {{x, cast(m, DType::f32)}},
                            {{x.dtype(), {options.height, options.width, x.dim(2)}}})
                           .front();
  return reshape(cast(warped, image.dtype()), result.shape);
}

}  // namespace foveal::ops
