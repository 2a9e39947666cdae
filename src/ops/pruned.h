#pragma once

#include "ir/primitives.h"

/// A lossless form for float32 weights that are mostly zeros.
///
/// They are seen as a matrix whose columns are their last axis, padded with zeros to square tiles.
/// Tiles follow each other down a strip of columns, and then strip by strip.
namespace foveal::ops {

/// Each tile takes whichever is smallest.
enum class TileKind : uint8_t {
  zeros,       ///< Nothing is stored.
  dense,       ///< Every value, row by row.
  masked,      ///< A mask, and the values where it is set.
  with_signs,  ///< Likewise, and a second mask that is set at the negative zeros.
};

struct PrunedTiles {
  static constexpr int64_t side = 32;
  static constexpr int64_t mask_bytes = side * side / 8;

  /// `weights` is aligned.
  static PrunedTiles of(const Tensor& weights);

  Tensor kinds;   ///< uint8 [tiles].
  Tensor masks;   ///< uint8 [count, mask_bytes]: a bit for each element, lowest first.
  Tensor values;  ///< float32 [count].
};

struct ExpandPruned final : Composite {
  explicit ExpandPruned(const Shape& shape) : shape(shape) {}
  std::string_view name() const override { return "expand_pruned"; }
  Fingerprint settings() const override { return fingerprint_of(shape); }
  std::vector<Value> decompose(std::span<const Value> operands) const override;

  Shape shape;
};
/// The weights of `shape` that the three tensors of `PrunedTiles` hold, bit for bit.
Value expand_pruned(Value kinds, Value masks, Value values, const Shape& shape);

}  // namespace foveal::ops
