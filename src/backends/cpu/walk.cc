#include "backends/cpu/walk.h"

#include <algorithm>
#include <array>

namespace foveal::cpu {

namespace {

/// The axes of `layout` that have more than one element, from its longest stride to its shortest.
Dims storage_order(const Layout& layout) {
  Dims order;
  for (int axis = 0; axis < layout.rank(); ++axis) {
    if (layout.shape[axis] != 1) order.push_back(axis);
  }
  std::ranges::sort(order, {},
                    [&](int64_t axis) { return std::pair(-layout.strides[axis], axis); });
  return order;
}

}  // namespace

Walk::Walk(std::span<const Layout> layouts) : strides_(layouts.size()) {
  const Shape& shape = layouts.front().shape;
  for (int axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] == 1) continue;
    bool merges = !shape_.empty();
    for (size_t i = 0; merges && i < layouts.size(); ++i) {
      merges = strides_[i].back() == layouts[i].strides[axis] * shape[axis];
    }
    if (!merges) shape_.push_back(1);
    shape_.back() *= shape[axis];
    for (size_t i = 0; i < layouts.size(); ++i) {
      if (!merges) strides_[i].push_back(0);
      strides_[i].back() = layouts[i].strides[axis];
    }
  }
  while (shape_.size() < 3) {
    shape_.insert(0, 1);
    for (Dims& strides : strides_) strides.insert(0, 1);
  }
}

void Walk::move_axis(int axis, int later) {
  const auto move = [=](Dims& dims) {
    std::rotate(&dims[axis], &dims[axis + 1], &dims[later + 1]);
  };
  move(shape_);
  std::ranges::for_each(strides_, move);
}

StridedCopy::StridedCopy(const Layout& from, const Layout& to, int64_t element_bytes)
    : StridedCopy(from, to, element_bytes, storage_order(to)) {}

StridedCopy::StridedCopy(const Layout& from, const Layout& to, int64_t element_bytes,
                         const Dims& order)
    : walk_(std::array{from.transposed(order), to.transposed(order)}),
      element_bytes_(element_bytes),
      keeps_order_(std::ranges::is_sorted(order)) {
  const int rows = walk_.shape().size() - 2;
  const auto move = [this](int axis, int later) {
    walk_.move_axis(axis, later);
    keeps_order_ &= axis == later;
    grain_ = walk_.shape().back();
  };
  // In a transpose, the axis that is contiguous in the source must be in the box as well.
  for (int axis = rows; axis >= 0 && walk_.strides(0).back() > 2; --axis) {
    if (walk_.strides(0)[axis] != 1 || walk_.shape()[axis] == 1) continue;
    move(axis, rows);
    break;
  }
  // A box of a few elements would cost more to find than to copy.
  constexpr int64_t least_box = 64;
  const Shape& shape = walk_.shape();
  if (shape[rows - 1] * shape[rows] * shape.back() < least_box) {
    const auto longest =
        static_cast<int>(std::max_element(shape.begin(), shape.begin() + rows) - shape.begin());
    if (shape[longest] > shape[rows - 1]) move(longest, rows - 1);
  }
}

void StridedCopy::run(const void* source, void* target, Range elements) const {
  const Box from = walk_.box_strides(0);
  const Box to = walk_.box_strides(1);
  walk_.for_each_box(elements, INT64_MAX, [&](const Dims& index, const Box& extents) {
    copy_box(
        extents, element_bytes_,
        static_cast<const std::byte*>(source) + offset_of(index, walk_.strides(0)) * element_bytes_,
        from, static_cast<std::byte*>(target) + offset_of(index, walk_.strides(1)) * element_bytes_,
        to);
  });
}

}  // namespace foveal::cpu
