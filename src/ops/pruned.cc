#include "ops/pruned.h"

#include <array>
#include <bit>

#include "ops/arithmetic.h"
#include "ops/movement.h"
#include "ops/packing.h"

namespace foveal::ops {
namespace {

constexpr int64_t tile_side = PrunedTiles::side;
constexpr int64_t tile_size = tile_side * tile_side;

class TileEncoder {
 public:
  void add(const std::array<float, tile_size>& tile) {
    std::array<uint8_t, PrunedTiles::mask_bytes> mask{}, signs{};
    int64_t count = 0;
    bool has_signs = false;
    for (size_t i = 0; i < tile.size(); ++i) {
      // By bits, since denormals may be set to compare as zero.
      const auto bits = std::bit_cast<uint32_t>(tile[i]);
      if (bits == 0) continue;
      const bool is_value = bits << 1 != 0;
      (is_value ? mask : signs)[i / 8] |= 1 << i % 8;
      count += is_value ? 1 : 0;
      has_signs |= !is_value;
    }
    const int64_t mask_words = (has_signs ? 2 : 1) * tile_side;
    if (count == 0 && !has_signs) return kinds.push_back(static_cast<uint8_t>(TileKind::zeros));
    if (count + mask_words >= tile_size) {
      values.insert(values.end(), tile.begin(), tile.end());
      return kinds.push_back(static_cast<uint8_t>(TileKind::dense));
    }
    kinds.push_back(static_cast<uint8_t>(has_signs ? TileKind::with_signs : TileKind::masked));
    masks.insert(masks.end(), mask.begin(), mask.end());
    if (has_signs) masks.insert(masks.end(), signs.begin(), signs.end());
    for (size_t i = 0; i < tile.size(); ++i) {
      if ((mask[i / 8] >> i % 8 & 1) != 0) values.push_back(tile[i]);
    }
  }

  std::vector<uint8_t> kinds, masks;
  std::vector<float> values;
};

}  // namespace

PrunedTiles PrunedTiles::of(const Tensor& weights) {
  const int64_t columns = weights.shape().back(), depth = weights.size() / columns;
  const float* matrix = weights.elements<float>().data();
  TileEncoder encoder;
  for (int64_t left = 0; left < columns; left += side) {
    for (int64_t top = 0; top < depth; top += side) {
      std::array<float, tile_size> tile{};
      for (int64_t row = 0; row < std::min(side, depth - top); ++row) {
        std::copy_n(matrix + (top + row) * columns + left, std::min(side, columns - left),
                    &tile[row * side]);
      }
      encoder.add(tile);
    }
  }
  // A composite with an empty operand is taken apart at once.
  if (encoder.masks.empty()) encoder.masks.resize(mask_bytes);
  return {Tensor::of({std::ssize(encoder.kinds)}, encoder.kinds),
          Tensor::of({std::ssize(encoder.masks) / mask_bytes, mask_bytes}, encoder.masks),
          Tensor::of({std::ssize(encoder.values)}, encoder.values)};
}

std::vector<Value> ExpandPruned::decompose(std::span<const Value> operands) const {
  Program& program = operands[0].program();
  const Value kinds = cast(operands[0], DType::i64);
  const auto fill = [&](double byte) {
    return full(program, {DType::u8, {1, PrunedTiles::mask_bytes}}, byte);
  };
  // The first two kinds find their masks by their own numbers.
  const Value masks = concat({{fill(0), fill(255), operands[1]}}, 0);
  const Value counts = maximum(kinds - 1, 0);
  const Value firsts = cumulative(ScalarFn::add, counts, 0) - counts + 2;
  const auto bits_of = [&](Value rows) {
    const Value bits = unpack(gather(masks, rows, 0), -1, {2}, tile_size);
    return cast(reshape(bits, {bits.size()}), DType::i64);
  };
  const Value is_value = bits_of(where(counts > 0, firsts, kinds));
  const Value is_negative = bits_of(where(counts > 1, firsts + 1, 0));

  const Value both_zeros = program.constant(Tensor::of<float>({2}, {0.0F, -0.0F}));
  const Value places = where(is_value > 0, cumulative(ScalarFn::add, is_value, 0) + 1, is_negative);
  const Value tiles = gather(concat({{both_zeros, operands[2]}}, 0), places, 0);
  const int64_t columns = shape.back(), depth = shape.product() / columns;
  const int64_t strips = ceil_div(columns, tile_side), rows = round_up(depth, tile_side);
  const Value matrix = reshape(swap_axes(reshape(tiles, {strips, rows, tile_side}), 0, 1),
                               {rows, strips * tile_side});
  return {reshape(slice(matrix, {0, 0}, {depth, columns}, {1, 1}), shape)};
}

Value expand_pruned(Value kinds, Value masks, Value values, const Shape& shape) {
  const Type type{DType::f32, shape};
  type.check();
  require(shape.size() >= 2 && type.size() > 0, "expected the shape of some weights, got {}",
          shape);
  const int64_t tiles =
      ceil_div(shape.back(), tile_side) * ceil_div(type.size() / shape.back(), tile_side);
  require(kinds.type() == Type{DType::u8, {tiles}}, "expected {} kinds of uint8, got {}", tiles,
          kinds.type());
  require(masks.type() == Type{DType::u8, {masks.dim(0), PrunedTiles::mask_bytes}},
          "expected masks of {} bytes, got {}", PrunedTiles::mask_bytes, masks.type());
  require(values.dtype() == DType::f32 && values.rank() == 1,
          "expected a vector of float32 values, got {}", values.type());
  return call(std::make_shared<ExpandPruned>(shape), {{kinds, masks, values}}, {type}).front();
}

}  // namespace foveal::ops
