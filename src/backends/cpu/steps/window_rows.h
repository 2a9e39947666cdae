#pragma once

#include <vector>

#include "backends/cpu/kernels/multiply.h"
#include "backends/cpu/steps/geometry.h"

namespace foveal::cpu {

/// The windows of a convolution, as the left-hand side of a product. They are read where they lie
/// if they can be. Otherwise a few rows at a time are copied to scratch memory, channels-last and
/// with their padding.
class WindowRows {
 public:
  struct Needs {
    /// Runs are lengthened to a multiple of this, by elements whose weights must be zero.
    int64_t run_multiple = 1;
    /// A chunk's elements are all converted before they are read, so they must lie together.
    bool is_converted = false;
  };

  WindowRows(const Geometry& geometry, int64_t groups, const Place& input, const Needs& needs);

  int64_t runs() const { return std::ssize(run_offsets_); }
  int64_t run_length() const { return run_length_; }
  /// From the first element that a whole chunk reads to the last, in whole cache lines.
  int64_t chunk_elements() const { return round_up(elements_read(chunk_lines_), 64); }
  int64_t scratch_elements() const { return copies_ ? chunk_elements() : 0; }
  int64_t elements_read(int64_t lines) const;

  /// Calls `body(rows, pixel)` for chunks of the output's `lines`, with the first group's rows and
  /// the index of their first pixel. Every byte of the padding is `padding`.
  template <class T, class Body>
  void for_each_chunk(const T* input, Range lines, T* scratch, uint8_t padding,
                      const Body& body) const {
    g_.for_each_image(lines, [&](int64_t image, Range rows) {
      const T* start = input + image * input_strides_[0];
      for (int64_t y = rows.begin; y < rows.end; y += chunk_lines_) {
        const int64_t count = std::min(chunk_lines_, rows.end - y);
        if (copies_) {
          copy_rows(reinterpret_cast<const std::byte*>(start), y, count,
                    reinterpret_cast<std::byte*>(scratch), padding);
        }
        body(RowsOf<T>{.data = copies_ ? scratch : start + y * g_.down.stride * row_stride_,
                       .count = count * g_.out_width,
                       .stride = g_.across.stride * pixel_stride_,
                       .run_length = run_length_,
                       .run_offsets = run_offsets_,
                       .line_rows = g_.out_width,
                       .line_stride = g_.down.stride * row_stride_},
             (image * g_.out_height + y) * g_.out_width);
      }
    });
  }

 private:
  void find_runs(int64_t groups, int64_t multiple);
  void copy_rows(const std::byte* image, int64_t y, int64_t lines, std::byte* copy,
                 uint8_t padding) const;

  Geometry g_;
  Dims input_strides_;
  int64_t element_bytes_;
  bool copies_;
  int64_t chunk_lines_;
  // Of the windows, in the input or in the copy.
  int64_t pixel_stride_;
  int64_t row_stride_;
  int64_t run_length_ = 0;
  std::vector<int64_t> run_offsets_;
};

/// The input of a convolution, in the shape of its geometry.
Place image_place(Builder& builder, Id id, const Geometry& geometry);

/// Calls `body(group, panels)` for each group that has some of `panels`, which count through all
/// groups.
template <class Body>
void for_each_group(Range panels, int64_t per_group, const Body& body) {
  for (int64_t group = panels.begin < per_group ? 0 : panels.begin / per_group;
       group * per_group < panels.end; ++group) {
    body(group, Range{std::max<int64_t>(panels.begin - group * per_group, 0),
                      std::min(panels.end - group * per_group, per_group)});
  }
}

}  // namespace foveal::cpu
