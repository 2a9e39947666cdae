#pragma once

#include <optional>

#include "ir/instruction.h"

namespace foveal {

/// Where an array's elements lie in a buffer: element i is at offset + i * strides, in elements.
struct Layout {
  Shape shape;
  Dims strides;
  int64_t offset = 0;

  static Layout dense(const Shape& shape) { return {shape, row_major_strides(shape)}; }

  int rank() const { return shape.size(); }
  bool is_dense() const;
  Layout transposed(const Dims& order) const;
  /// To a shape of the same rank, or from rank 0.
  Layout broadcast(const Shape& target) const;
  Layout sliced(int axis, int64_t begin, int64_t count, int64_t step = 1) const;
  /// Nothing if strides cannot describe it.
  std::optional<Layout> reshaped(const Shape& target) const;
};

bool is_view(const Instruction& instruction);

/// The layout of a view of an operand that lies as `operand`; nothing if it takes a copy.
std::optional<Layout> view_layout(const Instruction& view, const Layout& operand);

/// The part of the result of a pad that its operand fills.
Layout padded_part(const prim::Pad& pad, const Shape& operand, const Layout& result);

/// Consecutive axes on each side of a reshape that hold the same elements.
struct ReshapeGroup {
  int from_begin, from_end, to_begin, to_end;
};
/// The finest such groups, for shapes with elements. An axis of extent 1 goes with its neighbours,
/// or with its like on the other side, or makes a group that is empty on one side.
std::vector<ReshapeGroup> reshape_groups(const Shape& from, const Shape& to);

}  // namespace foveal
