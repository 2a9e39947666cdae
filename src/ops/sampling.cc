#include "ops/sampling.h"

#include "ops/checks.h"
#include "ops/elementwise.h"
#include "ops/movement.h"

namespace foveal::ops {
namespace {

/// A pixel that a point reads along one axis, as a whole number in a float, and its share.
struct Tap {
  Value place;
  Value weight;
};

std::vector<Tap> taps_at(Value point, SampleMode mode) {
  if (mode == SampleMode::nearest) return {{round(point), {}}};
  const Value below = floor(point);
  const Value t = point - below;
  if (mode == SampleMode::linear) return {{below, 1 - t}, {below + 1, t}};
  // Keys' cubic kernel, as in PyTorch.
  constexpr double a = -0.75;
  const auto near = [](Value d) { return ((a + 2) * d - (a + 3)) * d * d + 1; };
  const auto far = [](Value d) { return (((d - 5) * d + 8) * d - 4) * a; };
  return {
      {below - 1, far(t + 1)}, {below, near(t)}, {below + 1, near(1 - t)}, {below + 2, far(2 - t)}};
}

Value reflected(Value place, int64_t extent, bool align_corners) {
  // The mirrors stand on the outer pixels, or half a pixel beyond them.
  const double margin = align_corners ? 0 : 0.5;
  const double width = std::max(static_cast<double>(extent - 1) + 2 * margin, 1.0);
  return width - abs(combine(ScalarFn::rem, abs(place + margin), 2 * width) - width) - margin;
}

struct Sampler {
  SampleMode mode = SampleMode::linear;
  Outside outside = Outside::zeros;
  bool align_corners = false;

  /// Reads [N, spatial..., C] at `points`, which are [N, P] in pixels for each axis. Gives [N, P,
  /// C].
  Value operator()(Value image, std::span<const Value> points) const {
    // With a frame of zeros, every mode comes down to staying within the image.
    const int frame = outside == Outside::zeros ? 1 : 0;
    const Dims margins = Dims::filled(image.rank(), frame).with(0, 0).with(-1, 0);
    const Value framed = pad(image, margins, margins, PadMode::constant);
    return read(framed, points, frame, 1, positions(image.program(), image.dim(0), 0, 2));
  }

  /// `pixel` numbers the pixels over the axes before `axis`.
  Value read(Value image, std::span<const Value> points, int frame, int axis, Value pixel) const {
    if (axis == image.rank() - 1) return gather(flatten(image, -1), pixel, 0);
    const auto extent = static_cast<double>(image.dim(axis));
    Value sum;
    for (const auto& [place, weight] : taps_at(points[axis - 1], mode)) {
      const Value inside = outside == Outside::reflection
                               ? reflected(place, image.dim(axis), align_corners)
                               : place + frame;
      const Value next = pixel * extent + cast(clip(inside, 0, extent - 1), DType::i64);
      Value term = read(image, points, frame, axis + 1, next);
      if (weight) term = term * unsqueeze(weight, {2});
      sum = sum ? sum + term : term;
    }
    return sum;
  }
};

}  // namespace

Value grid_sample(Value x, Value grid, SampleMode mode, Outside outside, bool align_corners) {
  const int axes = x.rank() - 2;
  require(axes > 0 && grid.rank() == x.rank() && grid.dim(0) == x.dim(0) && grid.dim(-1) == axes &&
              is_float(grid.dtype()),
          "a grid of {} does not fit an input of shape {}", grid.type(), x.shape());
  const Shape extents = grid.shape().slice(1, axes + 1);
  const bool is_double =
      x.dtype() == DType::f64 || (is_integer(x.dtype()) && size_of(x.dtype()) > 2);
  const Value image = cast(channels_last(x), is_double ? DType::f64 : DType::f32);
  std::vector<Value> points;
  for (int axis = 0; axis < axes; ++axis) {
    const auto extent = static_cast<double>(x.dim(axis + 2));
    const Value from_edge = flatten(cast(take(grid, -1, axes - 1 - axis), image.dtype()), 1) + 1;
    points.push_back(align_corners ? from_edge / 2 * (extent - 1) : (from_edge * extent - 1) / 2);
  }
  const Value samples = Sampler{mode, outside, align_corners}(image, points);
  return cast(reshape(channels_first(samples), x.shape().slice(0, 2) + extents), x.dtype());
}

Value affine_grid(Value theta, const Shape& extents, bool align_corners) {
  const int axes = extents.size();
  require_rank(theta, "the matrices", 3);
  require_shape(theta, "the matrices", {theta.dim(0), axes, axes + 1});
  const Value wide = widen(theta);
  const auto column = [&](int index) {
    return reshape(take(wide, 2, index), Shape{theta.dim(0)} + Dims::filled(axes, 1) + Shape{axes});
  };
  Value grid = column(axes);
  for (int axis = 0; axis < axes; ++axis) {
    const auto extent = static_cast<double>(extents[axis]);
    const Value pixel =
        cast(positions(theta.program(), extents[axis], axis + 1, axes + 2), wide.dtype());
    const Value from_edge =
        align_corners ? pixel * 2 / std::max(extent - 1, 1.0) : (pixel * 2 + 1) / extent;
    grid = grid + (from_edge - 1) * column(axes - 1 - axis);
  }
  return cast(grid, theta.dtype());
}

Value deform_conv(Value x, Value weights, Value offsets, Value mask, const Window& window,
                  int64_t groups, int64_t offset_groups) {
  const auto axes = static_cast<int>(window.size());
  require_rank(x, "the input", axes + 2);
  const int64_t batch = x.dim(0), channels = x.dim(1), filters = weights.dim(0);
  require(groups > 0 && offset_groups > 0 && channels % groups == 0 && filters % groups == 0 &&
              channels % offset_groups == 0,
          "{} input and {} output channels do not divide into {} groups and {} offset groups",
          channels, filters, groups, offset_groups);
  const Shape kernel = window_shape(window);
  require_shape(weights, "the weights", Shape{filters, channels / groups} + kernel);
  Shape extents;
  for (int axis = 0; axis < axes; ++axis)
    extents.push_back(window[axis].positions(x.dim(axis + 2)));
  const int64_t taps = kernel.product(), places = extents.product();
  require_shape(offsets, "the offsets",
                Shape{batch, Shape{offset_groups, taps, axes}.product()} + extents);
  require_shape(mask, "the mask", Shape{batch, offset_groups * taps} + extents);

  // Each offset group is an image of its own.
  const int64_t images = batch * offset_groups, depth = channels / offset_groups;
  const Value image = reshape(widen(x), x.shape().with(0, images).with(1, depth));
  const Value moves = reshape(widen(offsets), Shape{images, taps, axes, places});
  std::vector<Value> points;
  for (int axis = 0; axis < axes; ++axis) {
    const WindowAxis& along = window[axis];
    const auto spaced = [&](int64_t count, int at, int64_t step) {
      return positions(x.program(), count, at, 2 * axes) * static_cast<double>(step);
    };
    const Value place = spaced(along.size, axis, along.dilation) +
                        spaced(extents[axis], axes + axis, along.stride) -
                        static_cast<double>(along.pad_low);
    points.push_back(flatten(take(moves, 2, axis), 1) +
                     flatten(broadcast(cast(place, moves.dtype()), kernel + extents), 0));
  }
  Value samples = Sampler{}(channels_last(image), points);
  if (mask) samples = samples * reshape(widen(mask), {images, taps * places, 1});

  const int64_t per_filter = channels / groups * taps;
  const Value columns = reshape(swap_axes(samples, 1, 2), {batch, groups, per_filter, places});
  const Value sums = dot(reshape(widen(weights), {groups, filters / groups, per_filter}), columns);
  return cast(reshape(sums, Shape{batch, filters} + extents), x.dtype());
}

Value col2im(Value blocks, const Shape& extents, const Window& window) {
  require_rank(blocks, "the blocks", 3);
  Shape padded;
  Dims low{0}, high{0};
  Window unpadded;
  for (int axis = 0; const WindowAxis& along : window) {
    along.positions(extents[axis]);
    padded.push_back(extents[axis++] + along.pad_low + along.pad_high);
    low.push_back(-along.pad_low);
    high.push_back(-along.pad_high);
    unpadded.push_back({along.size, along.stride, along.dilation});
  }
  Program& program = blocks.program();
  const Value targets = flatten(
      windows(reshape(iota(program, padded.product()), padded), 0, unpadded), extents.size());
  const int64_t taps = targets.dim(1), channels = blocks.dim(1) / taps;
  require_shape(blocks, "the blocks", {blocks.dim(0), channels * taps, targets.dim(0)});

  const int64_t planes = blocks.dim(0) * channels;
  const Value updates =
      flatten(swap_axes(reshape(blocks, {planes, taps, targets.dim(0)}), 0, 2), 2);
  const Value sums = scatter(zeros(program, {blocks.dtype(), {padded.product(), planes}}),
                             reshape(targets, {targets.size()}), updates, ScalarFn::add);
  const Value images =
      pad(reshape(swap_axes(sums, 0, 1), Shape{planes} + padded), low, high, PadMode::constant);
  return reshape(images, Shape{blocks.dim(0), channels} + extents);
}

}  // namespace foveal::ops
