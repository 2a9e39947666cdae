#pragma once

#include <span>
#include <vector>

#include "backends/cpu/kernels/copy.h"
#include "core/thread_pool.h"
#include "ir/layout.h"

namespace foveal::cpu {

/// Goes through several layouts of one shape together, a box of elements at a time. Axes that every
/// layout runs through without a jump are merged first.
class Walk {
 public:
  explicit Walk(std::span<const Layout> layouts);

  const Shape& shape() const { return shape_; }
  const Dims& strides(size_t layout) const { return strides_[layout]; }
  Box box_strides(size_t layout) const { return last_three(strides_[layout]); }
  /// Changes the order of the walk, so that `axis` comes at place `later`.
  void move_axis(int axis, int later);

  /// Calls `body(index, extents)` for boxes of up to `most` elements that cover `elements`. Where a
  /// box starts in a layout is offset_of(index, strides(layout)).
  template <class Body>
  void for_each_box(Range elements, int64_t most, const Body& body) const {
    const int rank = shape_.size();
    const Box full = last_three(shape_);
    Dims index = unravel(elements.begin, shape_);
    for (int64_t left = elements.size(); left > 0;) {
      const int64_t room = std::min(left, most);
      Box box{1, 1, std::min(room, full.columns - index[rank - 1])};
      int axis = rank - 1;
      int64_t step = box.columns;
      if (box.columns == full.columns && room >= 2 * box.columns) {
        step = box.rows = std::min(room / box.columns, full.rows - index[--axis]);
        if (box.rows == full.rows) {
          step = box.planes =
              std::min(room / (box.rows * box.columns), full.planes - index[--axis]);
        }
      }
      body(index, box);
      left -= box.planes * box.rows * box.columns;
      for (index[axis] += step; axis > 0 && index[axis] == shape_[axis]; ++index[--axis])
        index[axis] = 0;
    }
  }

 private:
  static Box last_three(const Dims& dims) { return {dims.end()[-3], dims.end()[-2], dims.back()}; }

  Shape shape_;  // Of rank 3 or more.
  std::vector<Dims> strides_;
};

/// A copy between two layouts, whose offsets it leaves to the caller.
class StridedCopy {
 public:
  StridedCopy(const Layout& from, const Layout& to, int64_t element_bytes);

  /// Whether a range of its elements is the same range of the shape in row-major order.
  bool keeps_order() const { return keeps_order_; }
  /// Splitting between threads anywhere but at a multiple of this is slow.
  int64_t grain() const { return grain_; }
  void run(const void* source, void* target, Range elements) const;
  void run(const void* source, void* target) const {
    run(source, target, {0, walk_.shape().product()});
  }

 private:
  StridedCopy(const Layout& from, const Layout& to, int64_t element_bytes, const Dims& order);

  Walk walk_;
  int64_t element_bytes_;
  int64_t grain_ = 1;
  bool keeps_order_;
};

}  // namespace foveal::cpu
