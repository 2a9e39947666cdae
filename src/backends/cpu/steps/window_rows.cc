#include "backends/cpu/steps/window_rows.h"

#include <cstring>
#include <utility>

#include "backends/cpu/kernels/copy.h"

namespace foveal::cpu {

WindowRows::WindowRows(const Geometry& geometry, int64_t groups, const Place& input,
                       const Needs& needs)
    : g_(geometry),
      input_strides_(input.layout.reshaped(geometry.input_shape())->strides),
      element_bytes_(size_of(input.dtype)),
      chunk_lines_(g_.out_height) {
  const int64_t used_width = (g_.out_width - 1) * g_.across.stride + g_.across.span();
  const int64_t used_height = (g_.out_height - 1) * g_.down.stride + g_.down.span();
  const bool pads_runs = g_.channels / groups % needs.run_multiple != 0;
  copies_ = g_.down.pad_low > 0 || g_.across.pad_low > 0 || used_width > g_.width ||
            used_height > g_.height || (g_.channels > 1 && input_strides_[3] != 1) || pads_runs ||
            (needs.is_converted && !input.layout.is_dense());
  const int64_t spare_pixels = pads_runs ? ceil_div(needs.run_multiple - 1, g_.channels) : 0;
  pixel_stride_ = copies_ || needs.is_converted ? g_.channels : input_strides_[2];
  row_stride_ = copies_              ? (used_width + spare_pixels) * g_.channels
                : needs.is_converted ? g_.width * g_.channels
                                     : input_strides_[1];
  if (copies_ || needs.is_converted) {
    // Small enough for L2, and yet with rows enough to be worth streaming the weights for.
    const int64_t fitting = target().l2_bytes / 32 / (row_stride_ * g_.down.stride);
    const int64_t most = std::max(fitting, ceil_div(200, g_.out_width));
    chunk_lines_ = ceil_div(g_.out_height, ceil_div(g_.out_height, most));
  }
  find_runs(groups, needs.run_multiple);
}

int64_t WindowRows::elements_read(int64_t lines) const {
  return ((lines - 1) * g_.down.stride + g_.down.span()) * row_stride_;
}

void WindowRows::find_runs(int64_t groups, int64_t multiple) {
  run_length_ = g_.channels / groups;
  int64_t columns = g_.across.size;
  int64_t rows = g_.down.size;
  if (columns == 1 || g_.across.dilation * pixel_stride_ == run_length_)
    run_length_ *= std::exchange(columns, 1);
  if (columns == 1 && g_.down.dilation * row_stride_ == run_length_)
    run_length_ *= std::exchange(rows, 1);
  run_length_ = round_up(run_length_, multiple);
  for (int64_t y = 0; y < rows; ++y) {
    for (int64_t x = 0; x < columns; ++x) {
      run_offsets_.push_back(y * g_.down.dilation * row_stride_ +
                             x * g_.across.dilation * pixel_stride_);
    }
  }
}

void WindowRows::copy_rows(const std::byte* image, int64_t y, int64_t lines, std::byte* copy,
                           uint8_t padding) const {
  const int64_t top = y * g_.down.stride - g_.down.pad_low;
  const int64_t height = (lines - 1) * g_.down.stride + g_.down.span();
  const int64_t first = std::clamp<int64_t>(-top, 0, height);
  const int64_t end = std::clamp(g_.height - top, first, height);
  const int64_t left = std::min(g_.across.pad_low * g_.channels, row_stride_);
  const int64_t width = std::min(g_.width, (row_stride_ - left) / g_.channels);

  // The padding between two rows is one stretch.
  int64_t blank = 0;
  const auto pad_up_to = [&](int64_t stop) {
    std::memset(copy + blank * element_bytes_, padding, (stop - blank) * element_bytes_);
  };
  for (int64_t row = first; row < end; ++row) {
    pad_up_to(row * row_stride_ + left);
    blank = row * row_stride_ + left + width * g_.channels;
  }
  pad_up_to(height * row_stride_);
  if (first == end || width == 0) return;

  Box extents{end - first, width, g_.channels};
  Box from{input_strides_[1], input_strides_[2], input_strides_[3]};
  Box to{row_stride_, g_.channels, 1};
  if (g_.channels == 1 || (from.columns == 1 && from.rows == g_.channels)) {
    from = {0, from.planes, g_.channels == 1 ? from.rows : 1};
    extents = {1, extents.planes, width * g_.channels};
    to = {0, row_stride_, 1};
  } else if (width == 1) {
    from = {0, from.planes, from.columns};
    extents = {1, extents.planes, g_.channels};
    to = {0, row_stride_, 1};
  }
  copy_box(extents, element_bytes_, image + (top + first) * input_strides_[1] * element_bytes_,
           from, copy + (first * row_stride_ + left) * element_bytes_, to);
}

Place image_place(Builder& builder, Id id, const Geometry& geometry) {
  const Place place = builder.any(id);
  return place.layout.reshaped(geometry.input_shape()) ? place : builder.dense(id);
}

}  // namespace foveal::cpu
