#include "ops/layouts.h"

#include <algorithm>
#include <numeric>

#include "ir/primitives.h"
#include "ops/checks.h"

namespace foveal::ops {
namespace {

constexpr int64_t tile_filters = 16;

/// Where N, C, H and W lie.
Dims axes_of(PlainLayout layout) {
  switch (layout) {
    case PlainLayout::nhwc: return {0, 3, 1, 2};
    case PlainLayout::hwck: return {3, 2, 0, 1};
    case PlainLayout::chwk: return {3, 0, 1, 2};
    default: return {0, 1, 2, 3};
  }
}

Value to_nchw(Value x, PlainLayout layout) {
  require_rank(x, "x", 4);
  return transpose(x, axes_of(layout));
}

Value from_nchw(Value x, PlainLayout layout) {
  return transpose(x, inverse_permutation(axes_of(layout)));
}

void check_block(int64_t block) {
  constexpr int64_t most = 1024;
  require(block >= 1 && block <= most, "block: expected 1 to {} channels, got {}", most, block);
}

/// `x` with zeros after it, so that it has `shape`.
Value padded_to(Value x, const Shape& shape) {
  Dims high;
  for (int axis = 0; axis < x.rank(); ++axis) high.push_back(shape[axis] - x.dim(axis));
  return pad(x, scalar_like(x, 0), Dims::filled(x.rank(), 0), high);
}

Value cropped_to(Value x, const Shape& shape) {
  return slice(x, Dims::filled(x.rank(), 0), shape, Dims::filled(x.rank(), 1));
}

/// How weights of [K, C, H, W] divide into banks and tiles.
struct Tiling {
  Tiling(const Shape& weights, int64_t block, int64_t groups) : block(block) {
    check_block(block);
    require(groups >= 1 && weights[0] % groups == 0 && groups <= std::max<int64_t>(weights[0], 1),
            "groups: expected a divisor of the {} filters, got {}", weights[0], groups);
    filters = weights[0] / groups;
    channels = weights[1];
    taps = weights[2] * weights[3];
    merged = std::min(groups, std::lcm(block / std::gcd(channels, block),
                                       tile_filters / std::gcd(filters, tile_filters)));
    banks = ceil_div(groups, merged);
    bank_filters = round_up(merged * filters, tile_filters);
    blocks = ceil_div(merged * channels, block);
  }

  Shape tiles() const {
    return {banks * blocks * taps, bank_filters / tile_filters, tile_filters, block};
  }
  int64_t group_size() const { return filters * channels * taps; }
  Shape bank_shape() const { return {banks, merged * filters, merged * channels, taps}; }
  Shape padded_bank_shape() const { return {banks, bank_filters, blocks * block, taps}; }

  int64_t block;
  int64_t filters;   // Of a group.
  int64_t channels;  // Likewise.
  int64_t taps;
  int64_t merged;  // Groups in a bank.
  int64_t banks;
  int64_t bank_filters;
  int64_t blocks;
};

/// Swaps the group of a channel with the filter within its group; it is its own inverse.
Value swap_inner(Value x) { return transpose(x, {0, 1, 3, 2, 4, 5}); }

}  // namespace

int64_t usual_block(DType dtype) { return size_of(dtype) == 1 ? 32 : 16; }

Value to_channel_blocks(Value x, PlainLayout layout, int64_t block) {
  check_block(block);
  x = to_nchw(x, layout);
  const int64_t blocks = ceil_div(x.dim(1), block);
  x = padded_to(x, x.shape().with(1, blocks * block));
  return transpose(reshape(x, {x.dim(0), blocks, block, x.dim(2), x.dim(3)}), {0, 1, 3, 4, 2});
}

Value from_channel_blocks(Value blocks, PlainLayout layout, int64_t channels) {
  require_rank(blocks, "blocks", 5);
  check_block(blocks.dim(4));
  require(channels >= 0 && ceil_div(channels, blocks.dim(4)) == blocks.dim(1),
          "channels: {} do not make {} blocks of {}", channels, blocks.dim(1), blocks.dim(4));
  const Value x =
      reshape(transpose(blocks, {0, 1, 4, 2, 3}),
              {blocks.dim(0), blocks.dim(1) * blocks.dim(4), blocks.dim(2), blocks.dim(3)});
  return from_nchw(slice(x, 1, 0, channels), layout);
}

Value to_weight_tiles(Value weights, PlainLayout layout, int64_t block, int64_t groups) {
  Value x = to_nchw(weights, layout);
  const Tiling t(x.shape(), block, groups);
  x = padded_to(reshape(x, {groups, t.group_size()}), {t.banks * t.merged, t.group_size()});
  // In a flattened square, the diagonal's elements are a row and one apart.
  x = pad(reshape(x, {t.banks, t.merged, t.group_size()}), scalar_like(x, 0), {0, 0, 0}, {0, 0, 0},
          {1, t.merged + 1, 1});
  x = swap_inner(reshape(x, {t.banks, t.merged, t.merged, t.filters, t.channels, t.taps}));
  x = padded_to(reshape(x, t.bank_shape()), t.padded_bank_shape());
  x = reshape(x, {t.banks, t.bank_filters, t.blocks, block, t.taps});
  return reshape(transpose(x, {0, 2, 4, 1, 3}), t.tiles());
}

Value from_weight_tiles(Value tiles, PlainLayout layout, const Shape& shape, int64_t groups) {
  require_rank(tiles, "tiles", 4);
  require(shape.size() == 4, "shape: expected 4 axes, got {}", shape);
  Type{tiles.dtype(), shape}.check();
  const Shape kchw = shape.permuted(axes_of(layout));
  const Tiling t(kchw, tiles.dim(3), groups);
  require_shape(tiles, "tiles", t.tiles());
  Value x = reshape(tiles, {t.banks, t.blocks, t.taps, t.bank_filters, t.block});
  x = cropped_to(reshape(transpose(x, {0, 3, 1, 4, 2}), t.padded_bank_shape()), t.bank_shape());
  x = swap_inner(reshape(x, {t.banks, t.merged, t.filters, t.merged, t.channels, t.taps}));
  x = slice(reshape(x, {t.banks, t.merged * t.merged, t.group_size()}), {0, 0, 0},
            {t.banks, t.merged, t.group_size()}, {1, t.merged + 1, 1});
  x = slice(reshape(x, {t.banks * t.merged, t.group_size()}), 0, 0, groups);
  return from_nchw(reshape(x, kchw), layout);
}

}  // namespace foveal::ops
